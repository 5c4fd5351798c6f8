#include "provider/tavor/lock.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "provider/tavor/cpu.hpp"

namespace tavor {

void Lock::wait_for_turn() noexcept {
  const std::lock_guard head(turnstile_);
  contended_.store(true, std::memory_order_relaxed);
  for (unsigned attempt = 0;
       held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire);
       ++attempt) {
    back_off(attempt);
  }
  contended_.store(false, std::memory_order_relaxed);
}

void back_off(unsigned attempt) noexcept {
  constexpr unsigned kSpins = 128;
  constexpr unsigned kShortNaps = 64;
  if (attempt < kSpins) return relax();
  // Not sched_yield: that gives a busy neighbour a whole time slice.
  const timespec nap{.tv_nsec = attempt < kSpins + kShortNaps ? 5'000 : 500'000};
  syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, nullptr);
}

}  // namespace tavor
