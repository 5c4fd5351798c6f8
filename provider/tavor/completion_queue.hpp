// Finished entries, in the order in which they finished.
#pragma once

#include <optional>

#include "base/stats/sheet.hpp"
#include "provider/progress/timer.hpp"
#include "provider/tavor/wrid_list.hpp"

namespace tavor {

/// Holds a notification back until `count` completions want one, or `delay` after the first.
struct Moderation {
  uint32_t count = 1;
  base::Duration delay{};
};

/// The entries themselves are chained, so a completion always has room and cannot be lost.
/// The length is only what the owner promised to keep up with.
class CompletionQueue {
 public:
  class Owner {
   public:
    /// The queue was armed, and no longer is.
    virtual void notified() noexcept = 0;
    /// The queue has grown past its length. Said once, until all that was in it has been polled.
    virtual void overflowed() noexcept = 0;

   protected:
    ~Owner() = default;
  };

  /// Its length and its cursors live in `record`.
  CompletionQueue(Owner& owner, stats::Evd& record, progress::Timers& timers, uint32_t length,
                  Moderation moderation) noexcept
      : record_(record),
        owner_(owner),
        moderation_(moderation),
        timer_(timers, [this] { notify(); }) {
    resize(length);
  }
  ~CompletionQueue() {
    while (front()) pop();
  }

  uint32_t size() const noexcept { return pushed() - popped(); }
  uint32_t pushed() const noexcept { return static_cast<uint32_t>(record_.pushed); }
  uint32_t popped() const noexcept { return static_cast<uint32_t>(record_.popped); }
  uint32_t length() const noexcept { return record_.length; }
  void resize(uint32_t length) noexcept {
    record_.length = length;
    note_depth();
  }
  /// The owner has queued an event of its own, which counts towards the highest depth.
  void note_depth() noexcept;

  /// For a queue that has not been used yet, and moves to another lane.
  void set_timers(progress::Timers& timers) noexcept { timer_.move_to(timers); }

  /// Takes an entry that its list holds.
  void push(Entry& entry) noexcept { push({&entry, &entry, 1}); }
  void push(const Run& run) noexcept {
    chain_.push_back(run);
    record_.pushed += run.count;
    if (size() > mark_) [[unlikely]]
      passed_mark();
    if (armed_) consider_notifying(*run.first);
  }

  const Entry* front() const noexcept { return chain_.front(); }
  /// Gives the front entry's place back to its queue.
  void pop() noexcept { WridList::release(take()); }
  /// The caller is to release it.
  Entry& take() noexcept {
    ++record_.popped;
    return chain_.pop_front();
  }

  /// Asks for one notification, by a completion that is not quiet.
  void arm() noexcept { armed_ = true; }
  /// For a device that learns only afterwards that a quiet completion was solicited.
  void solicit() noexcept {
    if (armed_ && size() > 0) notify();
  }
  void disarm() noexcept {
    armed_ = false;
    if (std::exchange(held_back_, 0) > 0) timer_.stop();
  }

 private:
  void consider_notifying(const Entry& first) noexcept;
  void notify() noexcept;
  void passed_mark() noexcept;

  EntryChain chain_;
  stats::Evd& record_;
  uint32_t mark_ = 0;  // Up to this size it neither overflows nor is deeper than ever.
  bool armed_ = false;
  uint32_t held_back_ = 0;
  std::optional<uint32_t> overflow_ends_at_;  // The value of pushed() at the latest overflow.
  Owner& owner_;
  Moderation moderation_;
  progress::Timer timer_;
};

}  // namespace tavor
