// An IA's sheet of counters, from the inside: the file, and who has which of its records.
#pragma once

#include <mutex>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/mapping.hpp"
#include "base/stats/sheet.hpp"

namespace udapl {

/// A record is guarded by the lane of its object. The sheet's own lock comes after all others.
class Sheet {
 public:
  /// A record, zeroed but for its number, for as long as this lives.
  template <class Record>
  class Row {
   public:
    explicit Row(Sheet& sheet) : sheet_(sheet), record_(sheet.take<Record>()) {}
    Row(const Row&) = delete;
    Row& operator=(const Row&) = delete;
    ~Row() { sheet_.give_back(record_); }

    Record& operator*() const noexcept { return record_; }
    Record* operator->() const noexcept { return &record_; }

   private:
    Sheet& sheet_;
    Record& record_;
  };

  Sheet(std::string_view name, const base::Address& address);

  void count(stats::Event event) noexcept;
  void count_created(size_t kind) noexcept;
  void count_freed(size_t kind) noexcept;
  /// Takes the place of the oldest that is like it.
  void add(const stats::Ending& ending) noexcept;
  stats::Ia totals() noexcept;

 private:
  template <class Record>
  struct Table {
    std::span<Record> records;
    uint32_t* extent;
    std::vector<Record*> unused;  // With room for all, so that giving back cannot fail.
    stats::Number last_number = 0;
  };

  template <class Record>
  Record& take();
  template <class Record>
  void give_back(Record& record) noexcept;

  base::Fd file_;
  base::Mapping mapping_;
  stats::Sheet& sheet_;
  std::mutex mutex_;
  std::tuple<Table<stats::Endpoint>, Table<stats::Srq>, Table<stats::Evd>,
             Table<stats::ServicePoint>>
      tables_;
};

template <class Record>
Record& Sheet::take() {
  const std::lock_guard guard(mutex_);
  auto& [records, extent, unused, last_number] = std::get<Table<Record>>(tables_);
  if (unused.empty()) {
    if (*extent == records.size()) throw std::bad_alloc();
    if (unused.capacity() == *extent) unused.reserve(2 * *extent + 1);
    unused.push_back(&records[(*extent)++]);
  }
  Record& record = *unused.back();
  unused.pop_back();
  last_number = last_number % UINT32_MAX + 1;
  return record = Record{.number = last_number};
}

template <class Record>
void Sheet::give_back(Record& record) noexcept {
  const std::lock_guard guard(mutex_);
  record.number = 0;
  std::get<Table<Record>>(tables_).unused.push_back(&record);
}

}  // namespace udapl
