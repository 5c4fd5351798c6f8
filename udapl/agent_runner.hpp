// Calls CNO agents.
#pragma once

#include <dat/udat.h>

#include <list>
#include <memory>
#include <thread>

namespace udapl {

/// Agents run on a thread of their own, with no lock held: they may call anything, and may block
/// without stopping traffic.
class AgentRunner {
 public:
  struct Call {
    DAT_OS_WAIT_PROXY_AGENT agent;
    DAT_EVD_HANDLE evd;
  };
  /// One call or none, allocated when the agent is installed so that a trigger need not.
  using Ticket = std::list<Call>;

  ~AgentRunner() { finish(); }

  Ticket prepare(DAT_OS_WAIT_PROXY_AGENT agent);
  /// Uses the ticket up.
  void call(Ticket& ticket, DAT_EVD_HANDLE evd) noexcept;
  /// Makes the calls that are due and takes no more. Waits for them, unless an agent is the caller.
  void finish() noexcept;

 private:
  struct Queue;

  std::shared_ptr<Queue> queue_;  // The thread outlives us if an agent closes the IA.
  std::thread thread_;
};

}  // namespace udapl
