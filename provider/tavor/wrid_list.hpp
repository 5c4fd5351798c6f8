// The entries of one life of a queue.
#pragma once

#include <cstddef>
#include <memory>

#include "base/list.hpp"
#include "provider/tavor/entry.hpp"

namespace tavor {

/// Lists whose queue has moved on. Each frees itself with its last completion.
using ReapList = base::List<WridList>;

/// A queue can be reset, resized or freed while completions of its entries still wait to be
/// polled. So the entries belong to a list that can outlive the queue's interest in it.
/// A send queue uses its list as a ring; a receive queue takes any free entry.
class WridList : public base::ListHook<> {
 public:
  WridList(uint32_t capacity, uint32_t max_segments)
      : stride_(sizeof(Entry) + max_segments * sizeof(Segment)),
        // Left uninitialised: a deep queue costs only the pages that it comes to use.
        storage_(new std::byte[size_t{stride_} * capacity]) {}

  Entry& at(uint32_t index) noexcept {
    return *reinterpret_cast<Entry*>(&storage_[size_t{stride_} * index]);
  }

  /// A receive entry that is not in use. The most recently freed one, which is likely cached.
  Entry& vacant() noexcept {
    if (!free_) [[unlikely]] {
      free_ = &at(touched_++);
      free_->next = nullptr;
      free_->list = this;
      free_->opcode = Opcode::kReceive;
    }
    return *free_;
  }
  bool has_freed() const noexcept { return free_; }
  /// The same if there is one that has been used before, or null.
  Entry* last_freed() const noexcept { return free_; }
  void occupy(const Entry& vacant) noexcept { free_ = vacant.next; }

  /// Notes that an entry has left its queue, for a device or a completion queue.
  void hold(uint32_t count = 1) noexcept { held_ += count; }
  void unhold() noexcept { --held_; }
  uint32_t held() const noexcept { return held_; }

  /// Ends a held entry. A request takes with it the suppressed ones before it.
  static void release(Entry& entry) noexcept {
    WridList* list = entry.list;
    list->take_back(entry);
    if (list->held_ == 0 && list->abandoned_) [[unlikely]]
      reap(list);
  }
  /// The same for a list that is not abandoned.
  void take_back(Entry& entry) noexcept {
    if (entry.opcode == Opcode::kReceive) [[likely]] {
      entry.next = free_;
      free_ = &entry;
    } else {
      released_ = entry.position + 1;
    }
    --held_;
  }

  /// The position of the oldest request whose place is still taken.
  uint32_t released() const noexcept { return released_; }
  void release_through(uint32_t position) noexcept { released_ = position; }

  /// Frees a list now, or with its last held entry.
  static void abandon(std::unique_ptr<WridList> list, ReapList& reap_list) noexcept {
    list->abandoned_ = true;
    if (list->held_ > 0) reap_list.push_back(*list.release());
  }
  bool is_abandoned() const noexcept { return abandoned_; }

 private:
  [[gnu::cold, gnu::noinline]] static void reap(WridList* list) noexcept { delete list; }

  uint32_t stride_;
  uint32_t held_ = 0;
  uint32_t released_ = 0;
  uint32_t touched_ = 0;
  bool abandoned_ = false;
  Entry* free_ = nullptr;
  std::unique_ptr<std::byte[]> storage_;
};

}  // namespace tavor
