// What an endpoint tells of itself: on the sheet, to a tracer, and as named attributes.
#include <dat/udapl.h>

#include <charconv>
#include <cstdio>

#include "base/stats/words.hpp"
#include "base/trace.hpp"
#include "udapl/ep.hpp"

namespace udapl {
namespace {

using stats::Event;
using stats::State;

State state_of(DAT_EP_STATE state) noexcept {
  switch (state) {
    case DAT_EP_STATE_RESERVED: return State::kReserved;
    case DAT_EP_STATE_PASSIVE_CONNECTION_PENDING:
    case DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING: return State::kRequested;
    case DAT_EP_STATE_ACTIVE_CONNECTION_PENDING: return State::kConnecting;
    case DAT_EP_STATE_COMPLETION_PENDING: return State::kAccepting;
    case DAT_EP_STATE_CONNECTED: return State::kConnected;
    case DAT_EP_STATE_DISCONNECT_PENDING: return State::kDisconnecting;
    case DAT_EP_STATE_DISCONNECTED: return State::kDisconnected;
    default: return State::kUnconnected;
  }
}

Event failure_of(DAT_EVENT_NUMBER event) noexcept {
  switch (event) {
    case DAT_CONNECTION_EVENT_PEER_REJECTED: return Event::kRejected;
    case DAT_CONNECTION_EVENT_NON_PEER_REJECTED: return Event::kRefused;
    case DAT_CONNECTION_EVENT_TIMED_OUT:
    case DAT_CONNECTION_EVENT_UNREACHABLE: return Event::kUnanswered;
    default: return Event::kBroken;
  }
}

}  // namespace

void Ep::set_state(DAT_EP_STATE state) noexcept {
  state_ = state;
  record_->state = service_ == provider::Service::kDatagram ? State::kDatagram : state_of(state);
  record_->moved_at = base::coarse_now();
  stats::Connection& connection = record_->connection;
  if (state == DAT_EP_STATE_UNCONNECTED) {
    connection = {};
    end_cause_ = nullptr;
  } else if (state != DAT_EP_STATE_RESERVED) {
    const uint16_t port = accepted_on_ != 0 ? port_of(accepted_on_) : queue_pair_.local_port();
    connection.local = transport().address().with_port(port);
    connection.remote = remote_;
  }
  if (connection.path == stats::Path::kVerbs &&
      connection.local.with_port(0) == remote_.with_port(0)) {
    connection.detour = stats::Detour::kVerbsAdapter;
  }
  UDAPL_TRACE(connection, handle(), record_->number, stats::words_for(record_->state));
}

void Ep::record_end(DAT_EVENT_NUMBER event, const char* cause) noexcept {
  end_cause_ = cause;
  // With no listener on any device, TCP was only the last to be tried.
  if (event == DAT_CONNECTION_EVENT_NON_PEER_REJECTED) record_->connection.detour = {};
  stats::Ending ending{.endpoint = record_->number,
                       .failed = event != DAT_CONNECTION_EVENT_DISCONNECTED,
                       .broke = event == DAT_CONNECTION_EVENT_BROKEN,
                       .at = base::Clock::now(),
                       .connection = record_->connection};
  std::snprintf(ending.cause.data(), ending.cause.size(), "%s", cause);
  ia().sheet().add(ending);
  if (ending.failed) ia().sheet().count(failure_of(event));
}

DAT_COUNT Ep::name_attributes() noexcept {
  DAT_COUNT count = 0;
  const auto add = [&](const char* name, const char* value) {
    if (value && *value) named_attributes_[count++] = {name, value};
  };
  if (!queue_pair_.reports_remote_access) add("reports_remote_access", "no");
  if (service_ == provider::Service::kUnreliableConnected) add("service", "uc");
  if (service_ != provider::Service::kReliable && ia().can().counts_drops) {
    *std::to_chars(dropped_text_.data(), &dropped_text_.back(), queue_pair_.dropped()).ptr = '\0';
    add("dropped_messages", dropped_text_.data());
  }
  add(UDAPL_EP_ATTR_PATH, stats::words_for(record_->connection.path));
  add(UDAPL_EP_ATTR_PATH_REASON, stats::words_for(record_->connection.detour));
  add(UDAPL_EP_ATTR_END_CAUSE, end_cause_);
  return count;
}

}  // namespace udapl
