#include "udapl/exchange.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace udapl {

using provider::Preface;

Exchange::Exchange(AddressBook& book, const tavor::QueuePair& endpoint)
    : book_(book),
      queue_pair_(endpoint.transport(), *this, nullptr, record_, {}, nullptr),
      closer_(endpoint.transport().lane().timers(), [this] {
        // Gracefully, so that the peer is sure to hear that it was established.
        queue_pair_.link() ? queue_pair_.link()->finish() : delete this;
      }) {
  queue_pair_.configure({.domain = endpoint.config().domain});
}

void Exchange::connect(const Destination& destination, provider::Bytes private_data) {
  peer_ = destination.listener();
  kept_ = book_.preface().put_before(private_data, room_);
  caller_.start(destination, kept_);
}

void Exchange::accept(provider::ConnectRequest& request, provider::Bytes private_data) {
  state_ = State::kAccepting;
  peer_ = request.remote();
  keep(request.private_data());
  PrivateDataRoom answer;
  request.accept(queue_pair_.transport().device(request.device_name()), queue_pair_,
                 book_.preface().put_before(private_data, answer));
}

void Exchange::keep(provider::Bytes private_data) noexcept {
  kept_ = {room_.data(), std::min(private_data.size(), room_.size())};
  std::copy_n(private_data.begin(), kept_.size(), room_.begin());
}

void Exchange::established(provider::Bytes private_data) noexcept {
  const bool called = state_ == State::kCalling;
  provider::Bytes theirs = called ? private_data : kept_;
  const Preface preface = Preface::take(theirs);
  if (preface.service == provider::Service::kDatagram) {
    book_.add_peer(called ? DAT_IB_UD_REMOTE_AH : DAT_IB_UD_PASSIVE_REMOTE_AH, *queue_pair_.link(),
                   peer_, preface.name, theirs);
  } else {
    base::log(base::Log::kError, "%s knows no datagrams", peer_.text().data());
    book_.report_error();
  }
  close_soon();
}

void Exchange::ended(provider::Outcome outcome) noexcept {
  if (state_ == State::kCalling) return caller_.ended(outcome);
  if (state_ == State::kAccepting) book_.report_error();
  close_soon();
}

void Exchange::call_failed(DAT_EVENT_NUMBER event, const char* cause) noexcept {
  base::log(base::Log::kError, "exchanging addresses with %s failed: %s", peer_.text().data(),
            cause);
  event == DAT_CONNECTION_EVENT_PEER_REJECTED ? book_.report_rejection(kept_)
                                              : book_.report_no_answer(event);
  close_soon();
}

// Our callers are inside the link, which we must neither call back nor destroy.
void Exchange::close_soon() noexcept {
  state_ = State::kOver;
  caller_.stop();
  closer_.start({});
}

}  // namespace udapl
