// Threads of our own in someone else's process, and that process's pthread_cancel.
#pragma once

#include <pthread.h>

#include <functional>
#include <thread>

namespace tavor {

/// Starts a named thread with every signal blocked.
std::thread start_thread(const char* name, std::function<void()> body);

/// Holds off pthread_cancel. `noexcept` code that runs in a post or a poll needs one around any
/// library call that is a cancellation point (read, write, send, ...), or must use syscall().
class NoCancel {
 public:
  NoCancel() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  NoCancel(const NoCancel&) = delete;
  NoCancel& operator=(const NoCancel&) = delete;
  ~NoCancel() { pthread_setcancelstate(previous_, nullptr); }

 private:
  int previous_ = 0;
};

}  // namespace tavor
