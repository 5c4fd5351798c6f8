#include "provider/shm/listener.hpp"

#include "provider/shm/device.hpp"

namespace shm {

Listener::Listener(Device& device, uint16_t port, provider::Acceptor& acceptor)
    : acceptor_(acceptor),
      port_(port),
      socket_(device, socket_name(device.transport().address().with_port(port))) {
  device.listeners().push_back(*this);
}

Request::Request(Channel& channel, const Setup& setup, provider::Bytes private_data)
    : channel_(&channel),
      caller_(channel.peer()),
      peer_{channel.user(), channel.peer_process()},
      setup_(setup),
      remote_(channel.peer_address().with_port(setup.from_port)),
      private_data_(private_data.begin(), private_data.end()),
      rejection_{{Kind::kReject, setup}} {
  channel.add(*this);
}

std::string_view Request::device_name() const noexcept { return Device::kName; }

void Request::accept(provider::Device& device, tavor::QueuePair& queue_pair,
                     provider::Bytes private_data) {
  queue_pair.record().connection.peer_pid = peer_.process;
  auto& lane = static_cast<Device&>(device);
  Channel* channel = lane.channel_to(caller_);
  Dialler* dialler =
      channel || withdrawn() ? nullptr : Dialler::for_name(lane, socket_name(caller_));
  if (withdrawn() || (!channel && !dialler)) return queue_pair.ended(provider::Outcome::kBroken);
  auto* link = new Link(lane, queue_pair, caller_, setup_, private_data);
  accepted_ = true;
  channel ? link->channel_ready(*channel) : dialler->add(*link);
}

void Request::answer(provider::Outcome outcome, provider::Bytes private_data) noexcept {
  Channel* channel = channel_;
  if (!channel) return;
  withdraw();
  if (accepted_) return;
  rejection_.front() = {Kind::kReject, Setup{.token = setup_.token, .outcome = outcome},
                        private_data};
  channel->post(rejection_);
}

void Request::withdraw() noexcept { channel_.exchange(nullptr)->remove(*this); }

}  // namespace shm
