// An event dispatcher whose waits have a limit.
#pragma once

#include <sched.h>

#include "dapltest/adapter.hpp"
#include "dapltest/patience.hpp"

namespace dapltest {

enum class WaitMode { kBlock, kPoll, kCno };

/// What the objects of one test have in common.
struct Context {
  const Adapter& adapter;
  Patience& patience;
  WaitMode mode = WaitMode::kBlock;

  Context with(WaitMode other) const noexcept { return {adapter, patience, other}; }
};

class Evd {
 public:
  Evd(const Context& context, DAT_COUNT length, DAT_EVD_FLAGS flags);

  DAT_EVD_HANDLE handle() const noexcept { return evd_; }
  void set_mode(WaitMode mode) noexcept { mode_ = mode; }

  /// Waits for the next event. `what` names it if it does not come.
  DAT_EVENT next(const char* what);

  /// Waits no longer than Patience::kSlice.
  bool next_within_slice(DAT_EVENT& event);

 private:
  const Patience& patience_;
  WaitMode mode_;
  CnoHandle cno_;
  EvdHandle evd_;
};

/// False if the EVD is empty.
bool dequeue(DAT_EVD_HANDLE evd, DAT_EVENT& event);

/// Returns when the CNO is triggered, or after Patience::kSlice.
void sleep_on_cno(DAT_CNO_HANDLE cno);

/// Calls `attempt` a bounded number of times. It soon starts to yield between calls, since the
/// thread that we wait for may need our core.
template <class Attempt>
bool poll_briefly(Attempt attempt) {
  constexpr int kSpins = 128;
  constexpr int kYields = 128;
  for (int round = 0; round < kSpins + kYields; ++round) {
    if (attempt()) return true;
    if (round >= kSpins) sched_yield();
  }
  return false;
}

}  // namespace dapltest
