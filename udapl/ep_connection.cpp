// An endpoint's state machine.
#include <algorithm>

#include "base/log.hpp"
#include "udapl/ep.hpp"

namespace udapl {
namespace {

using provider::Outcome;
using provider::Preface;
using provider::Service;

constexpr int kPollsBeforeDisconnect = 64;
constexpr char kWeDisconnected[] = "this side disconnected";

}  // namespace

DAT_RETURN Ep::wrong_state() const noexcept {
  const auto because = [](DAT_RETURN_SUBTYPE state) { return error(DAT_INVALID_STATE, state); };
  switch (state_) {
    case DAT_EP_STATE_RESERVED: return because(DAT_INVALID_STATE_EP_RESERVED);
    case DAT_EP_STATE_PASSIVE_CONNECTION_PENDING:
      return because(DAT_INVALID_STATE_EP_PASSCONNPENDING);
    case DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING:
      return because(DAT_INVALID_STATE_EP_TENTCONNPENDING);
    case DAT_EP_STATE_ACTIVE_CONNECTION_PENDING:
      return because(DAT_INVALID_STATE_EP_ACTCONNPENDING);
    case DAT_EP_STATE_COMPLETION_PENDING: return because(DAT_INVALID_STATE_EP_COMPLPENDING);
    case DAT_EP_STATE_CONNECTED: return because(DAT_INVALID_STATE_EP_CONNECTED);
    case DAT_EP_STATE_DISCONNECT_PENDING: return because(DAT_INVALID_STATE_EP_DISCPENDING);
    case DAT_EP_STATE_DISCONNECTED: return because(DAT_INVALID_STATE_EP_DISCONNECTED);
    default: return because(DAT_INVALID_STATE_EP_UNCONNECTED);
  }
}

bool Ep::is_spoken_for() const noexcept {
  return state_ == DAT_EP_STATE_RESERVED || state_ == DAT_EP_STATE_PASSIVE_CONNECTION_PENDING ||
         state_ == DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING;
}

DAT_RETURN Ep::connect(const Destination& destination, provider::Bytes private_data) {
  if (!takes_a_peer()) return wrong_state();
  if (!pz_) return error(DAT_INVALID_STATE, DAT_INVALID_STATE_EP_NOTREADY);
  if (!connect_evd_) return bad_handle(DAT_INVALID_HANDLE_EVD_CONN);
  ++record_->connects;
  ia().sheet().count(stats::Event::kConnect);
  if constexpr (abi::kHasUnreliableServices) {
    if (service_ == Service::kDatagram) return ask_for_address(destination, private_data);
  }

  remote_ = destination.listener();
  remote_qualifier_ = destination.qualifier;
  accepted_on_ = 0;
  set_state(DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
  try {
    caller_.start(destination, Preface{service_}.put_before(private_data, private_data_));
  } catch (const std::exception&) {
    set_state(DAT_EP_STATE_UNCONNECTED);
    throw;
  }
  return DAT_SUCCESS;
}

void Ep::note_request(const provider::ConnectRequest& request, DAT_CONN_QUAL qualifier) noexcept {
  remote_ = request.remote();
  remote_qualifier_ = remote_.port();
  accepted_on_ = qualifier;
}

void Ep::accept(provider::ConnectRequest& request, DAT_CONN_QUAL qualifier,
                provider::Bytes private_data) {
  if constexpr (abi::kHasUnreliableServices) {
    if (service_ == Service::kDatagram) return give_address(request, private_data);
  }
  note_request(request, qualifier);
  PrivateDataRoom answer;
  private_data = Preface{service_}.put_before(private_data, answer);
  provider::Device& device = queue_pair_.transport().device(request.device_name());
  record_->connection.path = device.capabilities().path;
  const DAT_EP_STATE before = state_;
  set_state(DAT_EP_STATE_COMPLETION_PENDING);
  try {
    request.accept(device, queue_pair_, private_data);
  } catch (const std::exception&) {
    set_state(before);
    throw;
  }
}

void Ep::keep_private_data(provider::Bytes private_data) noexcept {
  private_data_size_ = std::min(private_data.size(), kMaxPrivateData);
  std::copy_n(private_data.begin(), private_data_size_, private_data_.begin());
}

void Ep::established(provider::Bytes private_data) noexcept {
  if (service_ != Service::kReliable && state_ == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING &&
      Preface::take(private_data).service != service_) {
    return caller_.refuse_answer();
  }
  caller_.stop();
  ia().sheet().count(accepted_on_ != 0 ? stats::Event::kEstablishedPassive
                                       : stats::Event::kEstablishedActive);
  set_state(DAT_EP_STATE_CONNECTED);
  keep_private_data(private_data);
  post_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED,
                        static_cast<DAT_COUNT>(private_data_size_));
  if (test_watermarks()) timer_.start({});
}

void Ep::rejected(provider::Bytes private_data) noexcept { keep_private_data(private_data); }

void Ep::ended(Outcome outcome) noexcept {
  if (state_ == DAT_EP_STATE_COMPLETION_PENDING) {
    return finish(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR, "the peer gave up");
  }
  if (state_ == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING) return caller_.ended(outcome);
  if (outcome == Outcome::kDisconnected) {
    const bool asked = state_ == DAT_EP_STATE_DISCONNECT_PENDING;
    return finish(DAT_CONNECTION_EVENT_DISCONNECTED,
                  asked ? kWeDisconnected : "the peer disconnected");
  }
  const char* cause = queue_pair_.cause_of_end();
  finish(DAT_CONNECTION_EVENT_BROKEN, cause ? cause : "the peer or the network failed");
}

DAT_RETURN Ep::disconnect(bool graceful) noexcept {
  if (service_ == Service::kDatagram) return DAT_SUCCESS;
  if (state_ == DAT_EP_STATE_UNCONNECTED || is_spoken_for()) return wrong_state();
  ++record_->disconnects;
  // Messages that have arrived belong in the receives that are about to be flushed.
  for (int polls = 0; state_ == DAT_EP_STATE_CONNECTED && polls < kPollsBeforeDisconnect; ++polls) {
    if (!lane().poll()) break;
  }
  if (graceful && state_ == DAT_EP_STATE_CONNECTED) {
    set_state(DAT_EP_STATE_DISCONNECT_PENDING);
    queue_pair_.link()->finish();
  } else if (state_ != DAT_EP_STATE_DISCONNECTED &&
             !(graceful && state_ == DAT_EP_STATE_DISCONNECT_PENDING)) {
    queue_pair_.abort(Outcome::kDisconnected);
    finish(DAT_CONNECTION_EVENT_DISCONNECTED, kWeDisconnected);
  }
  return DAT_SUCCESS;
}

DAT_RETURN Ep::reset() {
  if (state_ == DAT_EP_STATE_UNCONNECTED) return DAT_SUCCESS;
  if (state_ != DAT_EP_STATE_DISCONNECTED) return wrong_state();
  queue_pair_.reset();
  set_state(DAT_EP_STATE_UNCONNECTED);
  has_posted_receive_ = false;
  accepted_on_ = 0;
  return DAT_SUCCESS;
}

void Ep::finish(DAT_EVENT_NUMBER event, const char* cause) noexcept {
  if (event != DAT_CONNECTION_EVENT_DISCONNECTED) {
    base::log(base::Log::kError, "connection with %s failed: %s", remote_.text().data(), cause);
  }
  caller_.stop();
  timer_.stop();
  const bool was_connected =
      state_ == DAT_EP_STATE_CONNECTED || state_ == DAT_EP_STATE_DISCONNECT_PENDING;
  set_state(DAT_EP_STATE_DISCONNECTED);
  takes_usual_receives_ = false;
  record_end(event, cause);
  queue_pair_.flush();
  if (abi::kReportsEndOnSrq && srq_ && was_connected) {
    ia().post_async(lane(), DAT_ASYNC_ERROR_EP_BROKEN, handle(), DAT_EP_OTHER_ERROR);
  }
  const bool answered = abi::kRejectHasPrivateData && event == DAT_CONNECTION_EVENT_PEER_REJECTED;
  post_connection_event(event, answered ? static_cast<DAT_COUNT>(private_data_size_) : 0);
}

void Ep::post_connection_event(DAT_EVENT_NUMBER event, DAT_COUNT private_data_size) noexcept {
  void* private_data = private_data_size > 0 ? private_data_.data() : nullptr;
  connect_evd_->post(event, {.connect_event_data = {handle(), private_data_size, private_data}});
}

}  // namespace udapl
