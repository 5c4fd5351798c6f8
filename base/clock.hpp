// The one clock that we use: it never jumps.
#pragma once

#include <chrono>
#include <ctime>

namespace base {

inline std::chrono::steady_clock::time_point read_clock(clockid_t which) noexcept {
  timespec now;
  clock_gettime(which, &now);
  return std::chrono::steady_clock::time_point(std::chrono::seconds(now.tv_sec) +
                                               std::chrono::nanoseconds(now.tv_nsec));
}

struct Clock : std::chrono::steady_clock {
  static time_point now() noexcept { return read_clock(CLOCK_MONOTONIC); }
};
using Duration = Clock::duration;
using Time = Clock::time_point;
inline constexpr Time kNever = Time::max();

/// The same clock as of the kernel's last tick, which is much cheaper to read.
inline Time coarse_now() noexcept { return read_clock(CLOCK_MONOTONIC_COARSE); }

inline timespec to_timespec(Duration span) noexcept {
  const auto whole = std::chrono::duration_cast<std::chrono::seconds>(span);
  return {.tv_sec = whole.count(), .tv_nsec = (span - whole).count()};
}

}  // namespace base
