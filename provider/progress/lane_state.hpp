// Who moves a lane's data. A pure state machine: it is told the time, and makes no system call.
// docs/architecture.md has its diagram.
#pragma once

#include "base/clock.hpp"

namespace progress {

enum class Mode : uint8_t {
  kIdle,      // The progress thread sleeps on the devices' descriptors, with no timer.
  kPolled,    // The program does the work in its calls, and nobody sleeps on the descriptors.
  kWaitedOn,  // One of the program's threads sleeps on them.
};

/// A program can stop polling without notice, but a thread that sleeps on a busy descriptor costs
/// each message a wake-up. So pollers keep pushing back a watchdog, which hands the lane over.
class LaneState {
 public:
  /// A push costs microseconds in a virtual machine, so the watchdog is long as a rule.
  static constexpr base::Duration kLongGrace = std::chrono::milliseconds(2);
  static constexpr base::Duration kLongestGrace = std::chrono::milliseconds(100);
  /// For a program that has lately left work lying.
  static constexpr base::Duration kShortGrace = std::chrono::microseconds(100);
  static constexpr base::Duration kProbation = std::chrono::milliseconds(50);
  /// Signs of life that are further apart than this are not those of a polling loop.
  static constexpr base::Duration kLongestGap = std::chrono::microseconds(100);
  /// A loop that has run for this long is likely to go on.
  static constexpr base::Duration kSteady = std::chrono::milliseconds(1);

  Mode mode() const noexcept { return mode_; }
  /// When the watchdog is to fire. It matters only while the lane is polled.
  base::Time watchdog() const noexcept { return watchdog_; }
  bool has_steady_poller(base::Time now) const noexcept {
    return now - last_seen_ <= kLongestGap && last_seen_ - polling_since_ >= kSteady;
  }
  bool is_poll_due(base::Time now) const noexcept { return now - last_polled_ >= kLongestGap; }

  /// The program has made another batch of polls.
  void polled(base::Time now) noexcept;
  /// It has finished posts or copies that took as long as a batch.
  void worked(base::Time now) noexcept;
  void waiter_sleeps(base::Time now) noexcept;
  void waiter_wakes(base::Time now) noexcept;
  /// It will poll again as soon as it has its core back.
  void waiter_yields(base::Time now) noexcept;
  void watchdog_fired(base::Time now) noexcept;
  /// The progress thread has found work that the program left when it stopped polling.
  void neglected(base::Time now) noexcept {
    if (now >= crowding_ends_) probation_ends_ = now + kProbation;
  }
  /// Others want the program's core. Losing it is no neglect, and the progress thread's wake-ups
  /// would only take more of it; so the watchdog outlasts a turn of theirs.
  void crowded(base::Time now) noexcept;

 private:
  void push_watchdog(base::Time now) noexcept;

  Mode mode_ = Mode::kIdle;
  base::Time watchdog_;
  base::Time last_seen_;
  base::Time last_polled_;
  base::Time polling_since_;
  base::Time probation_ends_;
  base::Time crowding_ends_;
  base::Duration crowded_grace_{};
};

}  // namespace progress
