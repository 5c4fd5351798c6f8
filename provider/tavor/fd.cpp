#include "provider/tavor/fd.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>
#include <cstdint>

#include "provider/tavor/error.hpp"

namespace tavor {
namespace {

// The kernel's default ceiling. Untouched, the set costs no memory.
constexpr int kMaxDescriptors = 1 << 20;

ForkLock table_mutex;
std::bitset<kMaxDescriptors> owned;
int highest_owned = -1;

void close_uncancelled(int fd) noexcept { syscall(SYS_close, fd); }

void close_all_in_child() noexcept {
  for (int fd = 0; fd <= highest_owned; ++fd) {
    if (owned[fd]) close_uncancelled(fd);
    owned[fd] = false;
  }
  table_mutex.unlock();
}

[[gnu::constructor]] void install_fork_handlers() {
  pthread_atfork([] { table_mutex.lock(); }, [] { table_mutex.unlock(); }, close_all_in_child);
}

}  // namespace

void ForkLock::lock() noexcept {
  if (owner_.load(std::memory_order_relaxed) != pthread_self()) {
    mutex_.lock();
    owner_.store(pthread_self(), std::memory_order_relaxed);
  }
  ++depth_;
}

void ForkLock::unlock() noexcept {
  if (--depth_ > 0) return;
  owner_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
}

std::unique_lock<ForkLock> Fd::hold_forks() noexcept { return std::unique_lock(table_mutex); }

Fd Fd::adopt(int fd) noexcept {
  Fd result;
  if (fd >= kMaxDescriptors) {
    close_uncancelled(fd);
    errno = EMFILE;
  } else if (fd >= 0) {
    owned[fd] = true;
    highest_owned = std::max(highest_owned, fd);
    result.fd_ = fd;
  }
  return result;
}

Fd::~Fd() {
  if (fd_ < 0) return;
  const int saved_errno = errno;
  const auto no_fork = hold_forks();
  owned[fd_] = false;
  close_uncancelled(fd_);
  errno = saved_errno;
}

void Fd::disown() noexcept {
  if (fd_ >= 0) owned[std::exchange(fd_, -1)] = false;
}

Fd check(Fd fd, const char* what) {
  if (!fd) fail(what);
  return fd;
}

void signal_eventfd(const Fd& fd) noexcept {
  const uint64_t one = 1;
  syscall(SYS_write, fd.get(), &one, sizeof one);
}

void clear_eventfd(const Fd& fd) noexcept {
  uint64_t count = 0;
  syscall(SYS_read, fd.get(), &count, sizeof count);
}

}  // namespace tavor
