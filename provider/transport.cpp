#include "provider/transport.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/random.hpp"
#include "provider/adapter.hpp"
#include "provider/datagram/endpoint.hpp"
#include "provider/tavor/queue_pair.hpp"

namespace provider {

// Out of line, or each call would first test whether it is one of these.
bool Link::send_at_once(Bytes /*message*/) noexcept { return false; }
bool Link::write_at_once(Bytes /*bytes*/, uint64_t /*address*/, memory::Key /*key*/) noexcept {
  return false;
}

std::unique_ptr<datagram::Endpoint> Device::make_datagram_endpoint(tavor::QueuePair& /*unused*/) {
  base::fail("making a datagram endpoint", EOPNOTSUPP);
}

Transport::Transport(Adapter& adapter, unsigned number)
    : lane_(adapter.thread()),
      address_(adapter.address()),
      rail_(adapter.rail()),
      settings_(adapter.settings()),
      keys_(adapter.keys()),
      remote_keys_(keys_, number) {}

void Transport::add(std::unique_ptr<Device> device) {
  devices_.push_back(std::move(device));
  lane_.add(*devices_.back());
}

Device& Transport::device(std::string_view name) const noexcept {
  return **std::ranges::find(devices_, name, [](auto& one) { return one->capabilities().name; });
}

Listeners Transport::listen(uint16_t port, Acceptor& acceptor) {
  if (port != 0) return listen_on(port, acceptor);
  // The port that one device picks may be taken on another.
  constexpr unsigned kPicks = 16;
  const auto [first, last] = settings_.ports;
  const unsigned tries = first != 0 ? last - first + 1 : kPicks;
  // From a random place, so that a job's processes do not all try the same ports.
  const unsigned start = base::random_word() % tries;
  for (unsigned tried = 0;; ++tried) {
    try {
      return first != 0 ? listen_on(first + (start + tried) % tries, acceptor)
                        : listen_on_kernels_pick(acceptor);
    } catch (const base::Error& error) {
      if (error.code != EADDRINUSE || tried + 1 == tries) throw;
    }
  }
}

// In the order in which callers try, so that one that is early does not get a slower device.
Listeners Transport::listen_on(uint16_t port, Acceptor& acceptor) {
  Listeners listeners;
  for (const auto& device : devices_) listeners.push_back(device->listen(port, acceptor));
  return listeners;
}

// The last device is the one on the network, whose ports other programs use too, so it goes first.
Listeners Transport::listen_on_kernels_pick(Acceptor& acceptor) {
  Listeners listeners;
  for (size_t index = devices_.size(); index-- > 0;) {
    const uint16_t port = listeners.empty() ? 0 : listeners.front()->port();
    listeners.push_back(devices_[index]->listen(port, acceptor));
  }
  return listeners;
}

bool Transport::connect(tavor::QueuePair& queue_pair, const base::Address& remote,
                        Bytes private_data, size_t skipped) {
  return std::ranges::any_of(std::span(devices_).subspan(skipped), [&](const auto& device) {
    queue_pair.record().connection.path = device->capabilities().path;
    return device->connect(queue_pair, remote, private_data);
  });
}

bool Transport::invalidate(memory::Key remote_key, memory::Asker asker) noexcept {
  const memory::Key window = remote_keys_.invalidate(remote_key, asker);
  if (window == 0) return false;
  for (const auto& device : devices_) device->invalidated(window);
  return true;
}

}  // namespace provider
