// The UDP socket that serves all the datagram endpoints of a lane.
#pragma once

#include <sys/socket.h>

#include <array>

#include "provider/iwarp/datagram_format.hpp"
#include "provider/transport.hpp"

namespace iwarp {

/// A worker of its own, so that a lane without one pays nothing. It lasts as long as the lane.
class DatagramSocket final : private progress::Worker {
 public:
  explicit DatagramSocket(provider::Transport& transport);
  DatagramSocket(const DatagramSocket&) = delete;
  DatagramSocket& operator=(const DatagramSocket&) = delete;

  uint16_t port() const noexcept { return port_; }
  std::unique_ptr<datagram::Route> route_to(const base::Address& host, const datagram::Name& peer,
                                            bool crc);

 private:
  class Route;

  static constexpr size_t kBatch = 16;
  /// With a byte to spare, by which a packet that is too long shows.
  using Packet = std::array<std::byte, DatagramHeader::kSize + datagram::kMtu + 1>;

  bool progress() noexcept override;
  bool arm() noexcept override { return true; }
  void disarm() noexcept override {}
  bool is_worth_reading() noexcept;
  void deliver(Bytes packet) noexcept;
  datagram::Sent send(Bytes packet, const base::Address& to) noexcept;

  datagram::Switchboard& switchboard_;
  const base::Fd fd_;
  const uint16_t port_;
  progress::Watch watch_;
  datagram::Patience patience_;

  bool has_peers_ = false;
  uint32_t eager_reads_ = 0;  // So many more rounds read without asking the clock.
  uint32_t quiet_rounds_ = 0;
  base::Time read_at_;
  std::array<mmsghdr, kBatch> messages_{};
  std::array<iovec, kBatch> pieces_{};
  std::array<Packet, kBatch> packets_;
};

}  // namespace iwarp
