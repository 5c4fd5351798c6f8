// Threads of our own in someone else's process, and that process's pthread_cancel.
#pragma once

#include <functional>
#include <thread>

#include "dat/uncancellable.hpp"

namespace tavor {

/// Starts a named thread with every signal blocked.
std::thread start_thread(const char* name, std::function<void()> body);

/// Holds off pthread_cancel. `noexcept` code that runs in a post or a poll needs one around any
/// library call that is a cancellation point (read, write, send, ...), or must use syscall().
using NoCancel = dat::Uncancellable;

}  // namespace tavor
