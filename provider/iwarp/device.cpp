#include "provider/iwarp/device.hpp"

#include "provider/datagram/soft_endpoint.hpp"
#include "provider/iwarp/connector.hpp"
#include "provider/iwarp/listener.hpp"
#include "provider/tavor/queue_pair.hpp"

namespace iwarp {

std::unique_ptr<provider::Listener> Device::listen(uint16_t port, provider::Acceptor& acceptor) {
  return make_listener(*this, port, acceptor);
}

bool Device::connect(tavor::QueuePair& queue_pair, const base::Address& remote,
                     Bytes private_data) {
  note_detour(queue_pair, remote, queue_pair.record().connection.detour);
  start_connect(*this, queue_pair, remote, private_data);
  return true;
}

std::unique_ptr<datagram::Endpoint> Device::make_datagram_endpoint(tavor::QueuePair& queue_pair) {
  return std::make_unique<datagram::SoftEndpoint>(queue_pair, datagram_socket().port());
}

void Device::note_detour(tavor::QueuePair& queue_pair, const base::Address& peer,
                         stats::Detour on_this_host) const noexcept {
  stats::Connection& connection = queue_pair.record().connection;
  connection.peer_pid = 0;
  connection.detour = !is_this_host(peer)                ? stats::Detour::kOtherHost
                      : transport_.devices().size() == 1 ? stats::Detour::kShmOff
                                                         : on_this_host;
}

// TCP's own checksum misses too much, but bytes that never leave the host cross no wire.
bool Device::wants_crc(const base::Address& peer) const noexcept {
  return settings_.crc ? *settings_.crc : !is_this_host(peer);
}

Batch& Device::batch() {
  if (batch_) return *batch_;
  constexpr uint32_t kBlocksOfABusyConnection = 4;
  pool_.reserve(kBlocksOfABusyConnection);
  batch_ = std::make_unique_for_overwrite<Batch>();
  return *batch_;
}

DatagramSocket& Device::datagram_socket() {
  if (!datagram_socket_) datagram_socket_ = std::make_unique<DatagramSocket>(transport_);
  return *datagram_socket_;
}

std::unique_ptr<provider::Device> make_device(provider::Transport& transport,
                                              const Settings& settings) {
  return std::make_unique<Device>(transport, settings);
}

}  // namespace iwarp
