#include "base/barrier.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "base/clock.hpp"
#include "base/lock.hpp"

namespace base {
namespace {

bool membarrier(int command) noexcept { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

Barrier::Barrier(Reach reach) noexcept
    : reach_(reach),
      works_(membarrier(reach == Reach::kProcess ? MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED
                                                 : MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED)) {}

void Barrier::pass() noexcept {
  if (membarrier(reach_ == Reach::kProcess ? MEMBARRIER_CMD_PRIVATE_EXPEDITED
                                           : MEMBARRIER_CMD_GLOBAL_EXPEDITED)) {
    return;
  }
  works_ = false;
  // No store stays in a store buffer for this long.
  const Time until = Clock::now() + std::chrono::milliseconds(20);
  while (Clock::now() < until) back_off(UINT_MAX);
}

}  // namespace base
