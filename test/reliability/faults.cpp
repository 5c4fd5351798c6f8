// Each replacement passes its arguments on as plain words, whatever their types.
#include "test/reliability/faults.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace test::faults {
namespace {

std::atomic<long> made;
std::atomic<long> failing{-1};
std::atomic<const char*> victim;

bool fails(const char* name, int error) {
  if (is_test_code || made++ != failing) return false;
  victim = name;
  errno = error;
  return true;
}

void* allocate(std::size_t size, std::size_t alignment) {
  void* memory = nullptr;
  if (fails("new", ENOMEM) || posix_memalign(&memory, alignment, size + 1)) throw std::bad_alloc();
  return memory;
}

}  // namespace

thread_local bool is_test_code = false;

void start(long failing_request) {
  is_test_code = true;
  made = 0;
  victim = nullptr;
  failing = failing_request;
}

long requests() { return made; }

const char* struck() { return victim; }

}  // namespace test::faults

void* operator new(std::size_t size) {
  return test::faults::allocate(size, alignof(std::max_align_t));
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return test::faults::allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

#define REPLACE(name, error, failure)                                                              \
  extern "C" long failing_##name(long, long, long, long, long, long) __asm__(#name);               \
  long failing_##name(long a, long b, long c, long d, long e, long f) {                            \
    if (test::faults::fails(#name, error)) return failure;                                         \
    return reinterpret_cast<decltype(&failing_##name)>(dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f); \
  }

REPLACE(mmap64, ENOMEM, -1)
REPLACE(memfd_create, EMFILE, -1)
REPLACE(ftruncate64, ENOSPC, -1)
REPLACE(eventfd, EMFILE, -1)
REPLACE(epoll_create1, EMFILE, -1)
REPLACE(socket, EMFILE, -1)
REPLACE(accept4, EMFILE, -1)
REPLACE(open64, EMFILE, -1)
REPLACE(getifaddrs, ENOMEM, -1)
REPLACE(pthread_create, EAGAIN, EAGAIN)
