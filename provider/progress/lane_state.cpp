#include "provider/progress/lane_state.hpp"

#include <algorithm>

namespace progress {

void LaneState::polled(base::Time now) noexcept {
  if (now - last_seen_ > kLongestGap) {
    polling_since_ = now;
  } else if (mode_ == Mode::kIdle) {
    mode_ = Mode::kPolled;
  }
  // A steady poller has a core to itself.
  if (now < crowding_ends_ && now - polling_since_ >= kSteady) crowding_ends_ = watchdog_ = {};
  last_polled_ = now;
  worked(now);
}

void LaneState::worked(base::Time now) noexcept {
  last_seen_ = now;
  // A program that only posts leaves what arrives unserved.
  if (mode_ == Mode::kPolled && now - last_polled_ < kLongGrace) push_watchdog(now);
}

void LaneState::waiter_sleeps(base::Time now) noexcept {
  // Pushed now, so that a short sleep need not do it while its message waits.
  if (mode_ == Mode::kPolled) push_watchdog(now);
  mode_ = Mode::kWaitedOn;
}

void LaneState::waiter_wakes(base::Time now) noexcept {
  mode_ = Mode::kPolled;
  last_polled_ = now;
  push_watchdog(now);
}

void LaneState::waiter_yields(base::Time now) noexcept {
  if (mode_ != Mode::kWaitedOn) waiter_wakes(now);
}

void LaneState::watchdog_fired(base::Time now) noexcept {
  if (mode_ == Mode::kPolled && now >= watchdog_) mode_ = Mode::kIdle;
}

void LaneState::crowded(base::Time now) noexcept {
  const base::Duration earlier = now < crowding_ends_ ? crowded_grace_ * 7 / 8 : base::Duration{};
  const base::Duration away = mode_ == Mode::kWaitedOn ? base::Duration{} : now - last_polled_;
  crowded_grace_ = std::clamp(std::max(earlier, 8 * away), kLongGrace, kLongestGrace);
  crowding_ends_ = now + std::max(kProbation, crowded_grace_);
  probation_ends_ = {};
  polling_since_ = now;
}

void LaneState::push_watchdog(base::Time now) noexcept {
  const base::Duration grace = now < probation_ends_  ? kShortGrace
                               : now < crowding_ends_ ? crowded_grace_
                                                      : kLongGrace;
  if (watchdog_ - now < grace / 2) watchdog_ = now + grace;
}

}  // namespace progress
