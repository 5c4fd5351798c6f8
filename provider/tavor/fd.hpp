// Descriptors that close themselves, and that a forked child does not keep.
#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <utility>

namespace tavor {

/// Holds forks back. Recursive; but unlike std::recursive_mutex, which knows its owner by kernel
/// id, it can be unlocked in the child of the thread that locked it.
class ForkLock {
 public:
  void lock() noexcept;
  void unlock() noexcept;

 private:
  std::mutex mutex_;
  std::atomic<pthread_t> owner_{};
  unsigned depth_ = 0;
};

/// A child that kept our sockets would hide its parent's death from every peer, so each descriptor
/// is recorded, and closed in the child of a fork. Open them close-on-exec as well.
class Fd {
 public:
  Fd() = default;
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  /// Owns what `make` returns; no fork comes between. Empty, with errno set, on failure.
  template <class Make>
  static Fd open(Make make) noexcept {
    const auto no_fork = hold_forks();
    return adopt(make());
  }

  /// For calls that return several descriptors: adopt each while the lock is held.
  static std::unique_lock<ForkLock> hold_forks() noexcept;
  static Fd adopt(int fd) noexcept;

  /// For a descriptor that a library opened, and is about to close itself under hold_forks().
  void disown() noexcept;

  int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// Passes on a descriptor that was just opened, or throws if it was not.
Fd check(Fd fd, const char* what);

/// Makes an eventfd readable, and unreadable again. Neither is a cancellation point.
void signal_eventfd(const Fd& fd) noexcept;
void clear_eventfd(const Fd& fd) noexcept;

}  // namespace tavor
