#include "base/fd.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>
#include <cstdint>

#include "base/error.hpp"
#include "base/uncancellable.hpp"

namespace base {
namespace {

// The kernel's default ceiling. Untouched, the set costs no memory.
constexpr int kMaxDescriptors = 1 << 20;

ForkLock table_mutex;
std::bitset<kMaxDescriptors> owned;
int highest_owned = -1;

void close_uncancelled(int fd) noexcept {
  const Uncancellable uncancellable;
  close(fd);
}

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

Fd::Opening::Opening() noexcept : no_fork_(hold_forks()) {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) >= 0) continue;
    // Reading or writing this gives EBADF, as a closed descriptor does.
    stand_ins_[number] = static_cast<int>(syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC));
  }
}

Fd::Opening::~Opening() {
  const int saved_errno = errno;
  for (const int stand_in : stand_ins_) {
    // Another thread may have put a file of its own there meanwhile.
    if (stand_in >= 0 && (fcntl(stand_in, F_GETFL) & O_PATH)) close_uncancelled(stand_in);
  }
  errno = saved_errno;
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

void grow_descriptor_table(const Fd& any) noexcept {
  constexpr rlim_t kRoom = 4096;  // 33 KiB in the kernel.
  rlimit limit{};
  if (!__libc_single_threaded || getrlimit(RLIMIT_NOFILE, &limit) < 0) return;
  const int last = static_cast<int>(std::min(limit.rlim_cur, kRoom)) - 1;
  if (const int copy = fcntl(any.get(), F_DUPFD_CLOEXEC, last); copy >= 0) close_uncancelled(copy);
}

Fd make_eventfd() {
  return check(Fd::open([] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }), "eventfd");
}

void signal_eventfd(const Fd& fd) noexcept {
  const uint64_t one = 1;
  syscall(SYS_write, fd.get(), &one, sizeof one);
}

void clear_eventfd(const Fd& fd) noexcept {
  uint64_t count = 0;
  syscall(SYS_read, fd.get(), &count, sizeof count);
}

}  // namespace base
