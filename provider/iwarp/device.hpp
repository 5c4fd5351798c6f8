// iWARP on the kernel's TCP. docs/iwarp.md describes it.
#pragma once

#include <array>
#include <memory>

#include "provider/iwarp/batch.hpp"
#include "provider/iwarp/datagram_socket.hpp"
#include "provider/iwarp/linger.hpp"
#include "provider/iwarp/poller.hpp"
#include "provider/iwarp/settings.hpp"
#include "provider/transport.hpp"

namespace iwarp {

class Sender;

/// Holds what the connections of one lane share. It takes on every connect, so it must be an
/// adapter's last device.
class Device final : public provider::Device {
 public:
  Device(provider::Transport& transport, const Settings& settings) noexcept
      : transport_(transport), settings_(settings), poller_(transport.lane(), dormant) {}
  ~Device() override { base::delete_all(lingering_); }

  provider::Capabilities capabilities() const noexcept override {
    return {.name = "iwarp", .path = stats::Path::kTcp, .mtu = datagram::kMtu};
  }
  std::unique_ptr<provider::Listener> listen(uint16_t port, provider::Acceptor& acceptor) override;
  bool connect(tavor::QueuePair& queue_pair, const base::Address& remote,
               Bytes private_data) override;
  std::unique_ptr<datagram::Endpoint> make_datagram_endpoint(tavor::QueuePair& queue_pair) override;
  bool progress() noexcept override { return poller_.progress(); }
  bool arm() noexcept override { return poller_.arm(); }
  void disarm() noexcept override {}

  provider::Transport& transport() noexcept { return transport_; }
  progress::Lane& lane() noexcept { return transport_.lane(); }
  const Settings& settings() const noexcept { return settings_; }
  std::chrono::seconds dead_peer_time() const noexcept {
    return transport_.settings().dead_peer_time();
  }
  /// Records why a connection takes TCP: `on_this_host`, unless there is a plainer reason.
  void note_detour(tavor::QueuePair& queue_pair, const base::Address& peer,
                   stats::Detour on_this_host) const noexcept;
  bool wants_crc(const base::Address& peer) const noexcept;
  Poller& poller() noexcept { return poller_; }
  Pool& pool() noexcept { return pool_; }
  /// The first call allocates the buffers, and may throw.
  Batch& batch();
  /// The first call opens it, and may throw.
  DatagramSocket& datagram_socket();
  base::List<LingeringSocket>& lingering() noexcept { return lingering_; }

  base::Time posted_at;               // Of the latest post that was not behind others held back.
  size_t backlog_bytes = 0;           // Of all messages that wait for receives.
  std::array<Sender*, 4> splicing{};  // Those that have a splicer.

 private:
  provider::Transport& transport_;
  const Settings settings_;
  Poller poller_;
  Pool pool_;
  std::unique_ptr<Batch> batch_;
  std::unique_ptr<DatagramSocket> datagram_socket_;
  base::List<LingeringSocket> lingering_;
};

std::unique_ptr<provider::Device> make_device(provider::Transport& transport,
                                              const Settings& settings);

}  // namespace iwarp
