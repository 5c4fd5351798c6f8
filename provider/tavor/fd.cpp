#include "provider/tavor/fd.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>
#include <cstdint>
#include <new>

#include "provider/tavor/error.hpp"

namespace tavor {
namespace {

// The kernel's default ceiling. Untouched, the set costs no memory.
constexpr int kMaxDescriptors = 1 << 20;

std::recursive_mutex table_mutex;
std::bitset<kMaxDescriptors> owned;
int highest_owned = -1;

void close_uncancelled(int fd) noexcept { syscall(SYS_close, fd); }

void close_all_in_child() noexcept {
  for (int fd = 0; fd <= highest_owned; ++fd) {
    if (owned[fd]) close_uncancelled(fd);
    owned[fd] = false;
  }
  // The child's thread has another id, so it cannot unlock what its parent locked.
  new (&table_mutex) std::recursive_mutex;
}

[[gnu::constructor]] void install_fork_handlers() {
  pthread_atfork([] { table_mutex.lock(); }, [] { table_mutex.unlock(); }, close_all_in_child);
}

}  // namespace

std::unique_lock<std::recursive_mutex> Fd::hold_forks() noexcept {
  return std::unique_lock(table_mutex);
}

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
