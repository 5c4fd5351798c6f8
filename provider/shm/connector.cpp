#include "provider/shm/connector.hpp"

#include "provider/shm/device.hpp"

namespace shm {

using provider::Outcome;

Connector::Connector(Device& device, tavor::QueuePair& queue_pair, uint64_t token,
                     const base::Address& remote, provider::Bytes private_data)
    : device_(device), queue_pair_(queue_pair), token_(token), remote_(remote) {
  const Setup setup{.token = token,
                    .reads_in = queue_pair.config().reads_in,
                    .from_port = port_for(token),
                    .to_port = remote.port()};
  request_.emplace_back(Kind::kConnect, setup, private_data);
  cancel_.emplace_back(Kind::kCancel, setup);
  device_.connectors().emplace(token_, this);
  queue_pair.attach(*this);
  queue_pair.set_local_port(setup.from_port);
  queue_pair.reached_peer();
}

Connector::~Connector() { device_.connectors().erase(token_); }

void Connector::channel_ready(Channel& channel) noexcept {
  channel_ = &channel;
  queue_pair_.record().connection.peer_pid = channel.peer_process();
  channel.add(*this, remote_);
  channel.post(request_);
}

void Connector::no_channel(Outcome outcome) noexcept {
  if (outcome == Outcome::kNextDevice) queue_pair_.record().connection.detour = device_.detour;
  end(outcome);
}

void Connector::abort(Outcome /*outcome*/) noexcept {
  if (channel_ && !channel_->take_back_request(token_)) channel_->post(cancel_);
  delete this;
}

tavor::QueuePair& Connector::release() noexcept {
  tavor::QueuePair& queue_pair = queue_pair_;
  delete this;
  return queue_pair;
}

void Connector::rejected(Outcome outcome, provider::Bytes private_data) noexcept {
  if (outcome == Outcome::kNoListener && channel_) {
    // The listener was that lane's once. Another may have the port now.
    channel_->forget_listeners();
    return end(Outcome::kTryAgain);
  }
  if (outcome == Outcome::kRejected) queue_pair_.rejected(private_data);
  end(outcome == Outcome::kRejected || outcome == Outcome::kBusy ? outcome : Outcome::kRefused);
}

void Connector::end(Outcome outcome) noexcept { release().ended(outcome); }

}  // namespace shm
