#include "provider/iwarp/datagram_socket.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/random.hpp"
#include "provider/datagram/soft_endpoint.hpp"
#include "provider/iwarp/socket.hpp"

namespace iwarp {
namespace {

using base::Address;
using datagram::Sent;

/// UDP has no flow control, so this is all that a burst can wait in. net.core.rmem_max caps it.
constexpr int kReceiveBuffer = 4 << 20;
/// A read is a system call, which would slow the polling of shared memory. So it is made in every
/// round only for a while after traffic.
constexpr uint32_t kEagerReads = 1024;
constexpr base::Duration kReadIntervalWhenQuiet = std::chrono::microseconds(4);
constexpr uint32_t kRoundsPerClockRead = 8;

base::Fd open_socket(int family) {
  base::Fd fd = open_udp(family);
  setsockopt(fd.get(), SOL_SOCKET, SO_RCVBUF, &kReceiveBuffer, sizeof kReceiveBuffer);
  return fd;
}

/// With no range, the kernel picks.
uint16_t bind_to_any(const base::Fd& fd, const Address& host, provider::PortRange ports) {
  const unsigned count = ports.last - ports.first + 1;
  const unsigned start = base::random_word() % count;
  for (unsigned tried = 0; tried < count; ++tried) {
    Address local = host.with_port(ports.first + (start + tried) % count);
    socklen_t size = local.size();
    if (bind(fd.get(), local.get(), size) == 0) {
      base::check(getsockname(fd.get(), local.get(), &size), "getsockname");
      return local.port();
    }
    if (errno != EADDRINUSE) base::fail("binding a UDP port");
  }
  base::fail("finding a free UDP port", ENOSPC);
}

}  // namespace

class DatagramSocket::Route final : public datagram::SoftRoute {
 public:
  Route(DatagramSocket& socket, const Address& to, const DatagramHeader& header) noexcept
      : socket_(socket), header_(header), to_(to) {}

  Sent send(const tavor::QueuePair& from, const tavor::Entry& request) noexcept override {
    Packet room;
    if (!from.gather(request, 0, &room[DatagramHeader::kSize], request.length)) {
      return Sent::kBadMemory;
    }
    const std::span packet(room.data(), DatagramHeader::kSize + request.length);
    header_.solicited = request.has(tavor::Entry::kSolicited);
    header_.seal(packet);
    return socket_.send(packet, to_);
  }

 private:
  DatagramSocket& socket_;
  DatagramHeader header_;
  const Address to_;
};

DatagramSocket::DatagramSocket(provider::Transport& transport)
    : switchboard_(transport.switchboard()),
      fd_(open_socket(transport.address().family())),
      port_(bind_to_any(fd_, transport.address(), transport.settings().ports)),
      watch_(transport.lane().data(), fd_.get(), EPOLLIN,
             [this](uint32_t) { eager_reads_ = std::max(eager_reads_, 1U); }) {
  for (size_t n = 0; n < kBatch; ++n) {
    pieces_[n] = {packets_[n].data(), packets_[n].size()};
    messages_[n].msg_hdr = {.msg_iov = &pieces_[n], .msg_iovlen = 1};
  }
  transport.lane().add(*this);
}

std::unique_ptr<datagram::Route> DatagramSocket::route_to(const Address& host,
                                                          const datagram::Name& peer, bool crc) {
  has_peers_ = true;
  return std::make_unique<Route>(
      *this, host.with_port(peer.udp_port),
      DatagramHeader{.number = static_cast<uint16_t>(peer.number), .key = peer.key, .crc = crc});
}

// Raw system calls, since the C library's are cancellation points.
Sent DatagramSocket::send(Bytes packet, const Address& to) noexcept {
  eager_reads_ = kEagerReads;  // An answer is likely.
  const long size =
      syscall(SYS_sendto, fd_.get(), packet.data(), packet.size(), 0, to.get(), to.size());
  if (size >= 0) return patience_.found_room();
  return errno == EAGAIN ? patience_.found_none() : Sent::kGone;
}

bool DatagramSocket::is_worth_reading() noexcept {
  if (eager_reads_ > 0) {
    --eager_reads_;
    return true;
  }
  if (!has_peers_ || ++quiet_rounds_ % kRoundsPerClockRead != 0) return false;
  const base::Time now = base::Clock::now();
  if (now < read_at_ + kReadIntervalWhenQuiet) return false;
  read_at_ = now;
  return true;
}

bool DatagramSocket::progress() noexcept {
  if (!is_worth_reading()) return false;
  const long count = syscall(SYS_recvmmsg, fd_.get(), messages_.data(), kBatch, 0, nullptr);
  if (count <= 0) return false;
  eager_reads_ = kEagerReads;
  for (long n = 0; n < count; ++n) deliver({packets_[n].data(), messages_[n].msg_len});
  return true;
}

void DatagramSocket::deliver(Bytes packet) noexcept {
  const std::optional<DatagramHeader> header = DatagramHeader::parse(packet);
  if (!header) return;
  const datagram::Arrival arrival{header->number, header->key, header->solicited,
                                  packet.subspan(DatagramHeader::kSize)};
  if (datagram::SoftEndpoint* endpoint = switchboard_.addressee(arrival))
    endpoint->deliver(arrival);
}

}  // namespace iwarp
