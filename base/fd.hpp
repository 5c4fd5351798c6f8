// Descriptors that close themselves, and that a forked child does not keep.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>
#include <utility>

namespace base {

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
  /// Held around whatever opens descriptors for us. No fork comes between the opening and adopt(),
  /// and none of them gets a number from 0 to 2, which a daemon may have closed and still print to.
  class Opening {
   public:
    Opening() noexcept;
    Opening(const Opening&) = delete;
    Opening& operator=(const Opening&) = delete;
    ~Opening();

   private:
    std::unique_lock<ForkLock> no_fork_;
    std::array<int, 3> stand_ins_{-1, -1, -1};
  };

  Fd() = default;
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  /// Owns what `make` returns. Empty, with errno set, on failure.
  template <class Make>
  static Fd open(Make make) noexcept {
    const Opening opening;
    return adopt(make());
  }

  /// For calls that return several descriptors: adopt each within the Opening.
  static Fd adopt(int fd) noexcept;
  static std::unique_lock<ForkLock> hold_forks() noexcept;

  /// For a descriptor that a library opened, and is about to close itself under hold_forks().
  void disown() noexcept;

  int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// Passes on a descriptor that was just opened, or throws if it was not.
Fd check(Fd fd, const char* what);

/// For just before the first thread starts. In a process with threads, Linux waits some 20 ms each
/// time that the table of descriptors doubles; until then it can grow at no cost.
void grow_descriptor_table(const Fd& any) noexcept;

Fd make_eventfd();
/// Makes an eventfd readable, and unreadable again. Neither is a cancellation point.
void signal_eventfd(const Fd& fd) noexcept;
void clear_eventfd(const Fd& fd) noexcept;

}  // namespace base
