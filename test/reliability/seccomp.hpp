// System call filters, as a container would set them.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace test {

/// Makes those calls fail with `error`, in this thread and all that it starts.
void deny(std::initializer_list<long> calls, int error);

/// From now on counts each system call of this thread, for as long as the process lives.
void count_system_calls();
std::uint64_t system_calls();
/// Those of them that set a timerfd.
std::uint64_t timer_calls();

/// Skips the test unless this kernel can do both.
void require_seccomp();

}  // namespace test
