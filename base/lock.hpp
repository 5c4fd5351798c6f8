// A lock that is nearly free for the thread that uses it most.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "base/barrier.hpp"

namespace base {

/// A number that no other living thread has. Never 0.
inline uintptr_t this_thread() noexcept {
#if defined(__x86_64__) || defined(__aarch64__)
  return reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
#else
  return pthread_self();
#endif
}

/// A biased lock. An atomic exchange in each call would be a fifth of a small message's cost, so a
/// thread that takes the lock thousands of times running gets the *bias*, and then enters with
/// plain loads and stores. Any other thread revokes the bias, by a Barrier.
///
/// Contenders sleep in a turnstile, and the one at its head has the next turn, so a thread that
/// polls in a loop starves nobody.
class Lock {
 public:
  /// One thread's way in. Never given to another: its own may have been preempted on that way.
  class Owner {
   public:
    /// For a holder that has been quick. It wakes nobody: naps are short, and rare then.
    void unlock_briefly_held() noexcept { inside.store(false, std::memory_order_release); }

   private:
    friend Lock;
    std::atomic<uintptr_t> thread{0};
    std::atomic<bool> inside{false};
  };

  void lock() noexcept {
    if (!lock_by_bias()) [[unlikely]]
      lock_unbiased();
  }
  /// Null if it fails. Succeeds only if no other thread has had the lock since this one last did.
  Owner* lock_by_bias() noexcept {
    Owner* owner = biased_to_.load(std::memory_order_relaxed);
    if (!owner) __builtin_unreachable();  // Or callers would test it again.
    if (owner->thread.load(std::memory_order_relaxed) != this_thread()) [[unlikely]]
      return nullptr;
    owner->inside.store(true, std::memory_order_relaxed);
    // The barrier in revoke_bias() is the fence, when one is needed.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (biased_to_.load(std::memory_order_relaxed) == owner) [[likely]]
      return owner;
    owner->inside.store(false, std::memory_order_release);
    return nullptr;
  }
  void unlock() noexcept {
    if (napping_.load(std::memory_order_relaxed)) [[unlikely]]
      return unlock_and_wake();
    holder_flag_->store(false, std::memory_order_release);
  }

  /// False if it stays held for a fifth of a millisecond. Takes nothing.
  bool comes_free_soon() noexcept;

 private:
  void lock_unbiased() noexcept;
  void wait_for_turn() noexcept;
  void grant_bias() noexcept;
  void revoke_bias() noexcept;
  bool await_clear(const std::atomic<bool>& flag) noexcept;
  void wait_until_clear(const std::atomic<bool>& flag) noexcept;
  void unlock_and_wake() noexcept;

  std::atomic<Owner*> biased_to_{&nobody_};
  std::atomic<bool>* holder_flag_ = &held_;
  std::atomic<uint32_t> napping_{0};  // A futex. Without a fence it is a hint, so naps are short.
  std::atomic<bool> held_{false};
  std::atomic<bool> contended_{false};
  Barrier barrier_{Barrier::Reach::kProcess};
  unsigned streak_ = 0;
  uintptr_t last_holder_ = 0;
  Owner nobody_;
  std::array<Owner, 16> owners_;
  std::mutex turnstile_;
};

/// Waits a little for another thread, and for longer as `attempt` grows: it may need our core.
void back_off(unsigned attempt) noexcept;

}  // namespace base
