#include "udapl/cno.hpp"

#include <algorithm>

#include "udapl/timeout.hpp"

namespace udapl {

Cno::Cno(Ia& ia, DAT_OS_WAIT_PROXY_AGENT agent) : Object(ia) { set_agent(agent); }

DAT_CNO_PARAM Cno::query() const noexcept {
  const auto agent = ticket_.empty() ? DAT_OS_WAIT_PROXY_AGENT{} : ticket_.front().agent;
  return abi::cno_parameters(ia().program_handle(), agent, fd_.get());
}

DAT_RETURN Cno::wait(DAT_TIMEOUT timeout, int cancel_state, DAT_EVD_HANDLE& evd) {
  if (lane().poll_is_due()) lane().poll();
  evd = handle_of(take_turn());
  if (evd) return DAT_SUCCESS;
  if (ia().closing()) return error(DAT_ABORT);

  Blocked blocked(cancel_state);
  waiters_.push_back(blocked);
  // Once woken we may be gone: only `blocked` is left to read.
  if (!lane().wait(blocked, to_duration(timeout))) return abi::kQueueEmpty;
  evd = blocked.evd;
  return evd ? DAT_SUCCESS : error(DAT_ABORT);
}

Evd* Cno::take_turn() noexcept {
  const auto ready = std::find_if(evds_.begin(), evds_.end(), [](const Evd& evd) {
    return evd.triggers_cno() && !evd.empty();
  });
  set_readable(ready != evds_.end());
  if (ready == evds_.end()) return nullptr;
  Evd& evd = *ready;
  evds_.erase(ready);
  evds_.push_back(evd);
  return &evd;
}

void Cno::attach(Evd& evd) noexcept { evds_.push_back(evd); }

void Cno::wake_first(DAT_EVD_HANDLE evd) noexcept {
  Blocked& blocked = waiters_.front();
  waiters_.pop_front();
  blocked.evd = evd;
  blocked.wake();
}

void Cno::trigger(const Evd& evd) noexcept {
  if (!waiters_.empty()) wake_first(evd.handle());
  ia().agents().call(ticket_, evd.handle());
  set_readable(true);
}

void Cno::set_readable(bool readable) noexcept {
  if (!has_fd() || std::exchange(readable_, readable) == readable) return;
  readable ? base::signal_eventfd(fd_) : base::clear_eventfd(fd_);
}

void Cno::release() noexcept {
  while (!waiters_.empty()) wake_first(DAT_HANDLE_NULL);
  ia().agents().call(ticket_, DAT_HANDLE_NULL);
}

void Cno::evd_freed() noexcept {
  if (evds_.empty()) release();
}

}  // namespace udapl
