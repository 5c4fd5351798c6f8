// How long a test waits, and what else makes it give up.
#pragma once

#include <dat/udat.h>

#include <atomic>
#include <chrono>
#include <functional>

#include "dapltest/report.hpp"

namespace dapltest {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Shared by the threads of one test.
class Patience {
 public:
  /// The longest that one attempt may block, in microseconds.
  static constexpr DAT_TIMEOUT kSlice = 200'000;

  explicit Patience(Seconds limit) noexcept : limit_(limit) {}

  Seconds limit() const noexcept { return limit_; }

  /// Ends waits once `peer_gone` is true. Call it before the test's threads start.
  void watch(std::function<bool()> peer_gone) { peer_gone_ = std::move(peer_gone); }

  /// Makes every thread of the test give up.
  void cancel() noexcept { cancelled_ = true; }

  void throw_if_cancelled() const {
    if (cancelled_) throw Failure("another thread failed");
  }

  /// Repeats `attempt` until it returns true. One that succeeds at once costs no clock reading.
  template <class Attempt>
  void until(const char* what, Attempt attempt, Seconds limit) const {
    if (attempt()) return;
    const auto start = Clock::now();
    do {
      throw_if_cancelled();
      if (peer_gone_ && peer_gone_()) throw Failure(text("the peer left before %s", what));
      if (Clock::now() - start > limit) {
        throw Failure(text("gave up waiting for %s after %.0f s", what, limit.count()));
      }
    } while (!attempt());
  }

  template <class Attempt>
  void until(const char* what, Attempt attempt) const {
    until(what, attempt, limit_);
  }

 private:
  Seconds limit_;
  std::function<bool()> peer_gone_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace dapltest
