// The lock of one adapter.
#pragma once

#include <atomic>
#include <mutex>

namespace tavor {

/// Uncontended, it costs one exchange and one plain store. Contenders sleep in a turnstile, and
/// the one at its head has the next turn, so a thread that polls in a loop starves nobody.
class Lock {
 public:
  void lock() noexcept {
    if (contended() || held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      wait_for_turn();
    }
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

  /// Lets a waiting thread go first, if there is one.
  void give_way() noexcept {
    if (!contended()) return;
    unlock();
    lock();
  }

 private:
  bool contended() const noexcept { return contended_.load(std::memory_order_relaxed); }
  void wait_for_turn() noexcept;

  std::atomic<bool> held_{false};
  std::atomic<bool> contended_{false};
  std::mutex turnstile_;
};

/// Drops a held lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(Lock& lock) noexcept : lock_(lock) { lock_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  Lock& lock_;
};

/// Waits a little for another thread, and for longer as `attempt` grows: it may need our core.
void back_off(unsigned attempt) noexcept;

}  // namespace tavor
