#include "base/lock.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <ctime>
#include <utility>

#include "base/cpu.hpp"

namespace base {

namespace {

// Revoking the bias costs about as much as a thousand exchanges.
constexpr unsigned kStreakForBias = 1024;
// About a microsecond: longer than a post or a poll.
constexpr unsigned kSpins = 48;

}  // namespace

void Lock::lock_unbiased() noexcept {
  if (contended_.load(std::memory_order_relaxed) ||
      held_.exchange(true, std::memory_order_acquire)) {
    wait_for_turn();
  }
  if (biased_to_.load(std::memory_order_relaxed) != &nobody_) revoke_bias();
  streak_ = std::exchange(last_holder_, this_thread()) == this_thread() ? streak_ + 1 : 0;
  if (streak_ == kStreakForBias && barrier_.works()) grant_bias();
}

void Lock::grant_bias() noexcept {
  for (Owner& owner : owners_) {
    const uintptr_t thread = owner.thread.load(std::memory_order_relaxed);
    if (thread != 0 && thread != this_thread()) continue;
    owner.thread.store(this_thread(), std::memory_order_relaxed);
    owner.inside.store(true, std::memory_order_relaxed);
    holder_flag_ = &owner.inside;
    biased_to_.store(&owner, std::memory_order_relaxed);
    return held_.store(false, std::memory_order_release);
  }
}

void Lock::revoke_bias() noexcept {
  const Owner* owner = biased_to_.exchange(&nobody_, std::memory_order_relaxed);
  barrier_.pass();
  wait_until_clear(owner->inside);
  holder_flag_ = &held_;
}

bool Lock::comes_free_soon() noexcept {
  return await_clear(held_) && await_clear(biased_to_.load(std::memory_order_relaxed)->inside);
}

void Lock::wait_for_turn() noexcept {
  const std::lock_guard head(turnstile_);
  contended_.store(true, std::memory_order_relaxed);
  do {
    wait_until_clear(held_);
  } while (held_.exchange(true, std::memory_order_acquire));
  contended_.store(false, std::memory_order_relaxed);
}

/// Spins briefly, then naps. True if the flag is clear, or the lock has been let go meanwhile.
bool Lock::await_clear(const std::atomic<bool>& flag) noexcept {
  for (unsigned spins = 0; spins < kSpins; ++spins) {
    if (!flag.load(std::memory_order_relaxed)) return true;
    relax();
  }
  napping_.store(1);
  const timespec nap{.tv_nsec = 200'000};
  return !flag.load() || syscall(SYS_futex, &napping_, FUTEX_WAIT_PRIVATE, 1, &nap) == 0 ||
         errno != ETIMEDOUT;
}

void Lock::wait_until_clear(const std::atomic<bool>& flag) noexcept {
  while (flag.load(std::memory_order_acquire)) await_clear(flag);
}

void Lock::unlock_and_wake() noexcept {
  napping_.store(0, std::memory_order_relaxed);
  // After this the lock may be destroyed. A wake-up at its address is harmless.
  holder_flag_->store(false, std::memory_order_release);
  syscall(SYS_futex, &napping_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void back_off(unsigned attempt) noexcept {
  if (attempt < kSpins) return relax();
  // Not sched_yield: that gives a busy neighbour a whole time slice.
  const timespec nap{.tv_nsec = attempt < 2 * kSpins ? 5'000 : 500'000};
  syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, nullptr);
}

}  // namespace base
