// Replaces the calls by which the library gets memory, descriptors, ports and threads, so that
// they can be counted and any one of them failed.
#pragma once

#include <string_view>

namespace test::faults {

constexpr std::string_view kCalls[] = {
    "new",        "mmap",           "memfd_create",   "ftruncate", "eventfd",
    "open",       "epoll_create1",  "epoll_ctl",      "openat",    "opendir",
    "socket",     "accept4",        "connect",        "sendmsg",   "recvmsg",
    "getifaddrs", "pthread_create", "timerfd_create", "mremap"};

/// The request to fail: the use of `call` that has this number, counted from 0.
struct Target {
  std::string_view call;
  long number = 0;
};

/// Starts counting in the library's threads, and in this one inside `watched`. Call it once.
void start(const Target& target = {});
/// How many requests there have been, by any call.
long requests();
/// Whether the target has been failed.
bool struck();

extern thread_local bool is_test_code;

template <class Call>
auto watched(Call call) {
  is_test_code = false;
  const auto result = call();
  is_test_code = true;
  return result;
}

}  // namespace test::faults
