// Posted receives: one queue pair's own, or a shared receive queue.
#pragma once

#include <functional>
#include <memory>

#include "base/stats/sheet.hpp"
#include "provider/device.hpp"
#include "provider/tavor/wrid_list.hpp"

namespace tavor {

/// Every receive has a first segment to look at, which is empty if it has no others.
class ReceiveQueue {
 public:
  /// For a device that must be given receives before messages come.
  struct Feeder {
    virtual ~Feeder() = default;
    virtual void receive_posted(const Entry& entry) noexcept = 0;
    virtual void low_mark_changed() noexcept = 0;
  };

  /// A link whose next message found no receive.
  struct Parked : base::ListHook<> {
    Parked(stats::Endpoint& its_record, progress::Lane& its_lane) noexcept
        : record(its_record), lane(its_lane) {}
    void leave() noexcept {
      unlink();
      record.parked_at = {};
    }

    provider::Link* link = nullptr;
    stats::Endpoint& record;
    progress::Lane& lane;
  };

  /// Its levels live in `levels`. Only a shared queue is given a domain here.
  ReceiveQueue(stats::Receives& levels, ReapList& reap_list, provider::Domain* domain,
               uint32_t capacity, uint32_t max_segments);
  ReceiveQueue(const ReceiveQueue&) = delete;
  ReceiveQueue& operator=(const ReceiveQueue&) = delete;
  ~ReceiveQueue();

  provider::Domain* domain() const noexcept { return domain_; }
  void set_domain(provider::Domain* domain) noexcept { domain_ = domain; }
  /// For a queue that has not been used yet, and moves to another lane.
  void set_reap_list(ReapList& reap_list) noexcept { reap_list_ = &reap_list; }
  stats::Receives& levels() const noexcept { return levels_; }
  uint32_t capacity() const noexcept { return capacity_; }
  uint32_t max_segments() const noexcept { return max_segments_; }

  /// Receives that no message has taken.
  uint32_t available() const noexcept { return levels_.waiting + levels_.lent; }
  /// Those of them that are not lent.
  uint32_t waiting() const noexcept { return levels_.waiting; }
  /// The available ones, the ones being filled, and the ones whose completion has not been polled.
  uint32_t outstanding() const noexcept {
    uint32_t count = levels_.waiting + list_->held();
    for (const WridList& old : earlier_lists_) count += old.held();
    return count;
  }
  /// The most segments in a receive that no message has taken or been lent.
  uint32_t widest_waiting() const noexcept;

  /// The entry that post() would add, to be filled in; null if the queue is full.
  Entry* vacant() noexcept {
    const bool has_room =
        (list_->has_freed() && earlier_lists_.empty()) || outstanding() < capacity_;
    return has_room ? &list_->vacant() : nullptr;
  }
  void post(Entry& entry) noexcept {
    if (entry.segment_count == 0) *entry.segment_array() = {};
    post_quickly(entry);
    if (!parked_.empty()) [[unlikely]]
      wake_parked();
    is_plain_ = parked_.empty() && earlier_lists_.empty() && max_segments_ > 0;
  }
  /// The same two for a receive of one segment. Null if it takes the others this time.
  Entry* vacant_quickly() noexcept { return is_plain_ ? list_->last_freed() : nullptr; }
  void post_quickly(Entry& entry) noexcept {
    list_->occupy(entry);
    chain_.push_back(entry);
    ++levels_.waiting;
    if (feeder) feeder->receive_posted(entry);
  }

  /// Moves the waiting receives to a list of the new size. Those in flight stay where they are,
  /// and count until they are polled. The caller has checked that all fit. A throw changes nothing.
  void resize(uint32_t capacity, uint32_t max_segments);
  /// Stops counting completions that wait to be polled: they belong to an earlier life.
  void disown_completions();

  /// Calls `action` once, as soon as fewer than `mark` receives are available.
  void watch_low(uint32_t mark, std::function<void()> action) noexcept;
  uint32_t low_mark() const noexcept { return low_mark_; }

  /// The oldest receive, for a message that has come; null if there is none.
  Entry* take() noexcept {
    Entry* entry = pop();
    if (!entry) return nullptr;
    ++levels_.taken;
    check_level();
    return entry;
  }
  /// The same in two steps, for several at once: the others are chained behind the oldest.
  Entry* oldest() const noexcept { return chain_.front(); }
  void take(const Run& run) noexcept {
    chain_.pop_through(*run.last);
    levels_.waiting -= run.count;
    levels_.taken += run.count;
    list_->hold(run.count);
    check_level();
  }
  /// Posts wake parked links in turn.
  void park(Parked& parked) noexcept;

  /// Changes with each post while a link is parked. For all that are, that is progress.
  uint32_t refills() const noexcept { return refills_; }

  /// The oldest receive, for a device to keep. It stays available until take_lent().
  Entry* lend() noexcept {
    Entry* entry = pop();
    levels_.lent += entry != nullptr;
    return entry;
  }
  void take_lent() noexcept {
    --levels_.lent;
    ++levels_.taken;
    check_level();
  }
  /// Puts a lent receive back at the front; so return the newest first.
  void give_back(Entry& entry) noexcept;

  std::unique_ptr<Feeder> feeder;

 private:
  Entry* pop() noexcept {
    if (levels_.waiting == 0) return nullptr;
    Entry& entry = chain_.pop_front();
    --levels_.waiting;
    entry.list->hold();
    return &entry;
  }
  void check_level() noexcept {
    if (floor_ > 0 && available() < floor_) [[unlikely]]
      passed_floor();
  }
  Entry& copy_to_list(const Entry& entry) noexcept;
  void wake_parked() noexcept;
  void passed_floor() noexcept;
  void check_low_mark() noexcept;

  std::unique_ptr<WridList> list_;
  EntryChain chain_;
  stats::Receives& levels_;
  uint32_t floor_;         // A level below it is a new low, or under the low mark. 0 unless shared.
  bool is_plain_ = false;  // Any free entry may be posted, and that wakes no link.
  uint32_t capacity_;
  uint32_t max_segments_;
  uint32_t low_mark_ = 0;
  uint32_t refills_ = 0;
  provider::Domain* domain_;
  base::List<Parked> parked_;
  ReapList earlier_lists_;
  ReapList* reap_list_;
  std::function<void()> on_low_;
};

}  // namespace tavor
