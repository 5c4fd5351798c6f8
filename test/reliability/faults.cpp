// Each replacement passes its arguments on as plain words, whatever their types.
#include "test/reliability/faults.hpp"

#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace test::faults {
namespace {

Target chosen;
std::atomic<bool> started;  // Publishes `chosen` to threads that are already running.
std::atomic<long> all_uses;
std::atomic<long> chosen_uses;

bool fails(std::string_view call, int error) {
  if (is_test_code || !started) return false;
  ++all_uses;
  if (call != chosen.call || chosen_uses++ != chosen.number) return false;
  errno = error;
  return true;
}

void* allocate(std::size_t size, std::size_t alignment) {
  void* memory = nullptr;
  if (fails("new", ENOMEM) || posix_memalign(&memory, alignment, size + 1)) throw std::bad_alloc();
  return memory;
}

/// With no descriptor free, the kernel delivers the message, drops its files and sets MSG_CTRUNC.
/// It does the same if there is no room for their numbers.
bool drop_files(long message) {
  if (fails("recvmsg", EMFILE)) reinterpret_cast<msghdr*>(message)->msg_controllen = 0;
  return false;
}

}  // namespace

thread_local bool is_test_code = false;

void start(const Target& target) {
  is_test_code = true;
  chosen = target;
  started = true;
}

long requests() { return all_uses; }

bool struck() { return chosen_uses > chosen.number; }

}  // namespace test::faults

void* operator new(std::size_t size) {
  return test::faults::allocate(size, alignof(std::max_align_t));
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return test::faults::allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

/// `symbol` returns `failure` if `condition`, which may look at the arguments, holds.
#define REPLACE(symbol, condition, failure)                                                     \
  extern "C" long failing_##symbol(long, long, long, long, long, long, long) __asm__(#symbol);  \
  long failing_##symbol(long a, long b, long c, long d, long e, long f, long g) {               \
    using namespace test::faults;                                                               \
    if (condition) return failure;                                                              \
    const auto real = reinterpret_cast<decltype(&failing_##symbol)>(dlsym(RTLD_NEXT, #symbol)); \
    return real(a, b, c, d, e, f, g);                                                           \
  }

REPLACE(mmap64, fails("mmap", ENOMEM), -1)
REPLACE(mremap, fails("mremap", ENOMEM), -1)
REPLACE(memfd_create, fails("memfd_create", EMFILE), -1)
REPLACE(ftruncate64, fails("ftruncate", ENOSPC), -1)
REPLACE(eventfd, fails("eventfd", EMFILE), -1)
REPLACE(timerfd_create, fails("timerfd_create", EMFILE), -1)
REPLACE(epoll_create1, fails("epoll_create1", EMFILE), -1)
// Changing or removing a watch takes nothing.
REPLACE(epoll_ctl, static_cast<int>(b) == EPOLL_CTL_ADD && fails("epoll_ctl", ENOSPC), -1)
REPLACE(open64, fails("open", EMFILE), -1)
// What _FORTIFY_SOURCE makes of an open whose flags are not constant.
REPLACE(__open64_2, fails("open", EMFILE), -1)
REPLACE(openat64, fails("openat", EMFILE), -1)
REPLACE(opendir, fails("opendir", EMFILE), 0)
REPLACE(socket, fails("socket", EMFILE), -1)
REPLACE(accept4, fails("accept4", EMFILE), -1)
// The shared-memory device passes descriptors with these two.
REPLACE(sendmsg, fails("sendmsg", ETOOMANYREFS), -1)
REPLACE(recvmsg, drop_files(b), -1)
// The iWARP device goes round the C library's wrappers, which are cancellation points.
REPLACE(syscall,
        (a == SYS_accept4 && fails("accept4", EMFILE)) ||
            (a == SYS_connect && fails("connect", EADDRNOTAVAIL)),
        -1)
REPLACE(getifaddrs, fails("getifaddrs", ENOMEM), -1)
REPLACE(pthread_create, fails("pthread_create", EAGAIN), EAGAIN)
