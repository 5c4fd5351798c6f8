#include "provider/tavor/timer.hpp"

namespace tavor {

void Timer::start(Duration delay) noexcept {
  stop();
  due_ = Clock::now() + delay;
  timers_.running_.insert(*this);
  if (due_ < timers_.next_run_) {
    timers_.next_run_ = due_;
    signal_eventfd(timers_.alarm_);
  }
}

Time Timers::run() noexcept {
  next_run_ = Time::min();
  const Time now = Clock::now();
  while (!running_.empty() && running_.begin()->due_ < now) {
    Timer& timer = *running_.begin();
    timer.stop();
    const auto action = timer.action_;  // It may destroy its timer.
    action();
  }
  return next_run_ = running_.empty() ? kNever : running_.begin()->due_;
}

}  // namespace tavor
