#include "provider/iwarp/port_mapper.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/random.hpp"
#include "provider/iwarp/socket.hpp"

namespace iwarp {
namespace {

using namespace std::chrono_literals;
using base::Address;
using Type = PortMapMessage::Type;

/// A host that has no mapper usually says so at once, by ICMP.
constexpr base::Duration kLongestQuery = 200ms;

void send_to(const base::Fd& socket, const PortMapMessage& message, const Address& to) noexcept {
  std::byte buffer[PortMapMessage::kLongest];
  const Bytes bytes = message.encode(buffer);
  syscall(SYS_sendto, socket.get(), bytes.data(), bytes.size(), 0, to.get(), to.size());
}

struct Datagram {
  explicit Datagram(const base::Fd& socket) noexcept {
    std::byte buffer[PortMapMessage::kLongest + 1];
    socklen_t from_size = sizeof from;
    const long size =
        syscall(SYS_recvfrom, socket.get(), buffer, sizeof buffer, 0, from.get(), &from_size);
    failed = size < 0 && errno != EAGAIN;
    if (size > 0) message = PortMapMessage::decode({buffer, static_cast<size_t>(size)});
  }

  Address from;
  std::optional<PortMapMessage> message;
  bool failed;
};

}  // namespace

PortQuery::PortQuery(progress::Lane& lane, const Address& caller, const Address& listener,
                     Handler handler)
    : request_{.handle = base::random_word(), .caller = caller, .listener = listener},
      handler_(std::move(handler)),
      socket_(open_udp(caller.family())),
      watch_(lane.control(), socket_.get(), EPOLLIN, [this](uint32_t) { on_ready(); }),
      timer_(lane.timers(), [this] { finish(request_.listener.port()); }) {
  const Address from = caller.with_port(0);
  const Address mapper = listener.with_port(PortMapMessage::kUdpPort);
  base::check(bind(socket_.get(), from.get(), from.size()), "binding a UDP socket");
  base::check(syscall(SYS_connect, socket_.get(), mapper.get(), mapper.size()),
              "addressing a port mapper");
  send_to(socket_, request_, mapper);
  timer_.start(kLongestQuery);
}

void PortQuery::on_ready() noexcept {
  Datagram answer(socket_);
  if (answer.failed) return finish(request_.listener.port());
  if (!answer.message || answer.message->handle != request_.handle) return;
  if (answer.message->type != Type::kAccept) return finish(request_.listener.port());
  answer.message->type = Type::kAck;
  send_to(socket_, *answer.message, answer.from);
  // Only the port: no mapper is to send us to another host.
  finish(answer.message->listener.port());
}

void PortQuery::finish(uint16_t port) noexcept { std::exchange(handler_, {})(port); }

std::unique_ptr<PortResponder> PortResponder::start(progress::Lane& lane, const Address& local) {
  base::Fd socket = open_udp(local.family());
  const Address mapper = local.with_port(PortMapMessage::kUdpPort);
  const int on = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(socket.get(), mapper.get(), mapper.size()) == 0) {
    return std::make_unique<PortResponder>(lane, std::move(socket));
  }
  base::log(base::Log::kGeneral, "leaving port mapping to others: %m");
  return nullptr;
}

PortResponder::PortResponder(progress::Lane& lane, base::Fd socket)
    : socket_(std::move(socket)),
      watch_(lane.control(), socket_.get(), EPOLLIN, [this](uint32_t) { on_ready(); }) {}

void PortResponder::on_ready() const noexcept {
  Datagram request(socket_);
  if (!request.message || request.message->type != Type::kRequest) return;
  request.message->type = Type::kAccept;
  send_to(socket_, *request.message, request.from);
}

}  // namespace iwarp
