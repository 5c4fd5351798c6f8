// When a thread that finds no work spins, and when it lets others have its core. Both policies are
// told what happened, and make no system call.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "base/clock.hpp"

namespace progress {

/// What came of one sched_yield().
struct Yield {
  /// A neighbour that keeps the core for this long uses whole time slices, and gives none back.
  static constexpr base::Duration kLost = std::chrono::milliseconds(1);

  /// Makes the call.
  static Yield now() noexcept;

  bool others_ran;
  base::Duration lasted;
  base::Time ended;
};

/// With more processes than cores, the peer that a poller waits for may be waiting for its core.
/// So the poller yields often while that lets others run briefly, and seldom otherwise.
class PollBackOff {
 public:
  static constexpr uint32_t kShortestInterval = 4;
  static constexpr uint32_t kLongestInterval = 4096;

  /// Well short of Yield::kLost, or two pollers whose polls are slow would take each other for
  /// neighbours that give nothing back.
  static constexpr base::Duration kLongestSpin = std::chrono::microseconds(250);

  /// After each batch of polls.
  void checked_in(base::Time now, bool all_empty) noexcept {
    overdue_ = all_empty && now - spinning_since_ >= kLongestSpin;
    if (overdue_ || !all_empty) spinning_since_ = now;
  }
  bool should_yield(uint32_t empty_polls) noexcept {
    return std::exchange(overdue_, false) ||
           (empty_polls & (interval_.load(std::memory_order_relaxed) - 1)) == 0;
  }
  /// May be called without the lane's lock.
  void yielded(const Yield& yield) noexcept {
    const uint32_t longer =
        std::min(2 * interval_.load(std::memory_order_relaxed), kLongestInterval);
    interval_.store(yield.lasted >= Yield::kLost ? kLongestInterval
                    : yield.others_ran           ? kShortestInterval
                                                 : longer,
                    std::memory_order_relaxed);
  }

 private:
  std::atomic<uint32_t> interval_{kLongestInterval};  // A power of two.
  bool overdue_ = false;
  base::Time spinning_since_;
};

/// A waiter spins, then yields, then sleeps. It leaves out a step that has lately been in vain.
class WaitBackOff {
 public:
  /// Longer than a peer takes to wake and answer, or two waiters would keep each other sleeping.
  static constexpr base::Duration kSpin = std::chrono::microseconds(30);
  /// After this many spins in vain, only one wait in kSpinProbe tries whether spinning pays again.
  static constexpr unsigned kWastedSpinsAllowed = 4;
  static constexpr unsigned kSpinProbe = 16;
  static constexpr base::Duration kLongestYieldPause = std::chrono::seconds(1);

  bool should_spin() const noexcept {
    return wasted_spins_ < kWastedSpinsAllowed || wasted_spins_ % kSpinProbe == 0;
  }
  void spin_paid() noexcept { wasted_spins_ = 0; }
  void spin_wasted() noexcept { ++wasted_spins_; }

  /// Beside a neighbour that uses whole time slices we do better asleep: a wake-up preempts it.
  bool should_yield(base::Time now, base::Time deadline) const noexcept {
    return now >= next_yield_ && deadline - now >= Yield::kLost;
  }
  /// The time went to our own peers, which a sleep would only make wake us.
  void forgive_yields() noexcept {
    yield_pause_ = {};
    next_yield_ = {};
  }
  void yielded(const Yield& yield) noexcept {
    if (yield.lasted >= Yield::kLost) {
      yield_pause_ = std::min(4 * yield_pause_ + Yield::kLost, kLongestYieldPause);
      next_yield_ = yield.ended + yield_pause_;
    } else if (yield.others_ran) {
      yield_pause_ -= yield_pause_ / 64;
      wasted_spins_ = kWastedSpinsAllowed;  // And no probe, for as long as this goes on.
    }
  }

 private:
  unsigned wasted_spins_ = 0;
  base::Duration yield_pause_{};
  base::Time next_yield_;
};

}  // namespace progress
