// An IA's sheet of counters, from the inside: the file, and who has which of its records.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <mutex>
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
  /// It is mapped as it fills, since mlockall would give memory to all of it.
  template <class Record>
  struct Table {
    Table(const base::Fd& file, size_t offset, uint32_t& extent_on_sheet)
        : rest(map(file, offset, getpagesize())), extent(extent_on_sheet) {
      grow();
    }
    void grow();

    base::Mapping rest;  // One page of it.
    uint32_t& extent;
    size_t capacity = 0;
    std::vector<base::Mapping> parts;
    Record* fresh = nullptr;      // The first that has never been used.
    std::vector<Record*> unused;  // With room for all, so that giving back cannot fail.
    stats::Number last_number = 0;
  };

  static base::Mapping map(const base::Fd& file, size_t offset, size_t size);
  template <class Record>
  Record& take();
  template <class Record>
  void give_back(Record& record) noexcept;

  base::Fd file_;
  base::Mapping head_;
  stats::Ia& ia_;
  std::mutex mutex_;
  std::tuple<Table<stats::Endpoint>, Table<stats::Srq>, Table<stats::Evd>,
             Table<stats::ServicePoint>>
      tables_;
};

template <class Record>
void Sheet::Table<Record>::grow() {
  if (capacity == stats::kMost<Record>) throw std::bad_alloc();
  const size_t more = std::max(capacity, getpagesize() / stats::kLine);  // In whole pages.
  unused.reserve(capacity + more);
  parts.reserve(parts.size() + 1);
  fresh = &parts.emplace_back(rest.advance(more * sizeof(Record))).template as<Record>();
  capacity += more;
}

template <class Record>
Record& Sheet::take() {
  const std::lock_guard guard(mutex_);
  auto& table = std::get<Table<Record>>(tables_);
  if (table.unused.empty()) {
    if (table.extent == table.capacity) table.grow();
    table.unused.push_back(table.fresh++);
    ++table.extent;
  }
  Record& record = *table.unused.back();
  table.unused.pop_back();
  table.last_number = table.last_number % UINT32_MAX + 1;
  return record = Record{.number = table.last_number};
}

template <class Record>
void Sheet::give_back(Record& record) noexcept {
  const std::lock_guard guard(mutex_);
  record.number = 0;
  std::get<Table<Record>>(tables_).unused.push_back(&record);
}

}  // namespace udapl
