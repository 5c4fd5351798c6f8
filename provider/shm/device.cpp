#include "provider/shm/device.hpp"

#include "base/random.hpp"
#include "provider/memory/region.hpp"
#include "provider/shm/connector.hpp"
#include "provider/shm/listener.hpp"

namespace shm {

Device::Device(provider::Transport& transport, const Settings& settings)
    : poller_(transport.lane()),
      transport_(transport),
      settings_(settings),
      id_(base::random_word()),
      tokens_(base::random_word()) {
  dormant = true;
}

Device::~Device() {
  base::delete_all(buried_);
  base::delete_all(links_);
  base::delete_all(diallers_);
  base::delete_all(answerers_);
  for (const auto& channel : channels_) channel->announce_close();
}

std::unique_ptr<provider::Listener> Device::listen(uint16_t port, provider::Acceptor& acceptor) {
  return std::make_unique<Listener>(*this, port != 0 ? port : port_for(++tokens_), acceptor);
}

bool Device::connect(tavor::QueuePair& queue_pair, const base::Address& remote,
                     provider::Bytes private_data) {
  const auto known = std::ranges::find_if(
      channels_, [&](const auto& channel) { return channel->leads_to_listener(remote); });
  Dialler* dialler = nullptr;
  if (known == channels_.end()) {
    dialler = Dialler::for_name(*this, socket_name(remote));
  }
  const bool is_possible = dialler || known != channels_.end();
  queue_pair.record().connection.detour = is_possible ? stats::Detour::kNone : detour;
  if (!is_possible) return false;
  if (!own_socket_) own_socket_.emplace(*this, socket_name(id_));
  auto* connector = new Connector(*this, queue_pair, ++tokens_, remote, private_data);
  dialler ? dialler->add(*connector) : connector->channel_ready(**known);
  return true;
}

void Device::invalidated(memory::Key window) noexcept {
  while (!lenders_.empty()) lenders_.front().recall();  // The ring carries those of other keys.
  if (transport_.keys().slot(window).backing.fd < 0) return;
  for (const auto& channel : channels_) channel->end_leases_on(window);
}

void Device::revoke(memory::Region& region) noexcept { invalidated(region.key()); }

bool Device::progress() noexcept {
  const bool worked = poller_.progress();
  if (untidy_) [[unlikely]]
    tidy();
  return worked;
}

Pool& Device::pool() { return pool_ ? *pool_ : pool_.emplace(); }

Channel& Device::add_channel(base::Fd socket, Message peer, Side side) {
  auto channel = std::make_unique<Channel>(*this, std::move(socket), std::move(peer), side);
  dormant = false;
  Channel& added = *channels_.emplace_back(std::move(channel));
  poller_.schedule(added);  // The peer may have written, and rung the wrong bit.
  return added;
}

Channel* Device::channel_to(LaneId lane) noexcept {
  for (const auto& channel : channels_) {
    if (channel->peer() == lane && !channel->is_lost()) return channel.get();
  }
  return nullptr;
}

Listener* Device::listener_on(uint16_t port) noexcept {
  for (Listener& listener : listeners_) {
    if (listener.port() == port) return &listener;
  }
  return nullptr;
}

void Device::bury(Link& link) noexcept {
  link.base::ListHook<Device>::unlink();
  buried_.push_back(link);
  tidy_soon();
}

void Device::tidy() noexcept {
  untidy_ = false;
  const auto is_lost = [](const auto& channel) { return channel->is_lost(); };
  for (auto lost = channels_.end();
       (lost = std::ranges::find_if(channels_, is_lost)) != channels_.end();) {
    const std::unique_ptr<Channel> channel = std::move(*lost);
    channels_.erase(lost);
    channel->wind_up();
  }
  base::delete_all(buried_);
}

}  // namespace shm
