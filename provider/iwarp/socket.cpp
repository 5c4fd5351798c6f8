#include "provider/iwarp/socket.hpp"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "base/error.hpp"

namespace iwarp {
namespace {

constexpr int kTcpRtoMaxMs = 44;  // From Linux 6.15 on.
/// A send completes when it is transmitted, and a full socket tells us of that only as it drains.
/// So we keep less waiting in it than a peer's receive backlog holds.
constexpr int kMostUntransmitted = 512 << 10;

base::Fd open_socket(int family, int type, const char* what) {
  return base::check(
      base::Fd::open([&] { return socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }), what);
}

Socket open_for(const base::Address& local) {
  return Socket(open_socket(local.family(), SOCK_STREAM, "opening a TCP socket"));
}

msghdr message_of(std::span<const iovec> pieces) noexcept {
  return {.msg_iov = const_cast<iovec*>(pieces.data()), .msg_iovlen = pieces.size()};
}

/// Keeps a SIGPIPE of ours from the program, around a call that has no MSG_NOSIGNAL.
class SigpipeShield {
 public:
  SigpipeShield() noexcept {
    sigemptyset(&sigpipe_);
    sigaddset(&sigpipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe_, &previous_);
    sigset_t pending;
    was_pending_ = sigismember(&previous_, SIGPIPE) && sigpending(&pending) == 0 &&
                   sigismember(&pending, SIGPIPE);
  }
  SigpipeShield(const SigpipeShield&) = delete;
  SigpipeShield& operator=(const SigpipeShield&) = delete;
  ~SigpipeShield() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

  /// After a failure. One that the program had pending is its own, and ours has merged with it.
  void absorb() const noexcept {
    const timespec no_time{};
    if (!was_pending_) syscall(SYS_rt_sigtimedwait, &sigpipe_, nullptr, &no_time, NSIG / 8);
  }

 private:
  sigset_t sigpipe_;
  sigset_t previous_;
  bool was_pending_;
};

}  // namespace

Socket Socket::listening(const base::Address& local, std::chrono::seconds patience) {
  Socket result = open_for(local);
  result.listen_at(local, patience);
  return result;
}

Socket Socket::twin_on(const base::Rail& rail, std::chrono::seconds patience) const {
  Socket twin = open_for(local());
  set(SOL_SOCKET, SO_REUSEPORT, 1);  // Only now, so that a port in use was refused as usual.
  twin.set(SOL_SOCKET, SO_REUSEPORT, 1);
  twin.listen_at(local(), patience);
  rail.tie_second_listener(twin.fd());  // Last: if tied, it would not have joined our group.
  return twin;
}

void Socket::listen_at(const base::Address& local, std::chrono::seconds patience) const {
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  // A true caller speaks first, so its request is there by the time that we hear of it.
  set(IPPROTO_TCP, TCP_DEFER_ACCEPT, 1);
  base::check(bind(fd(), local.get(), local.size()), "binding a TCP port");
  tune(patience);
  base::check(listen(fd(), INT_MAX), "listening on a TCP port");
}

Socket Socket::calling_from(const base::Address& local, bool choose_port_now) {
  Socket result = open_for(local);
  result.set(SOL_SOCKET, SO_REUSEADDR, 1);  // Or what is left of it would keep a listener out.
  result.set(IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, !choose_port_now);
  const base::Address any_port = local.with_port(0);
  base::check(bind(result.fd(), any_port.get(), any_port.size()), "binding a TCP socket");
  return result;
}

Socket Socket::accept(base::Address& remote) const noexcept {
  socklen_t size = sizeof remote;
  return Socket(base::Fd::open([&] {
    return syscall(SYS_accept4, fd(), remote.get(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
  }));
}

int Socket::connect(const base::Address& remote) const noexcept {
  if (syscall(SYS_connect, fd(), remote.get(), remote.size()) == 0) return 0;
  return errno == EALREADY ? EINPROGRESS : errno;
}

void Socket::tune(std::chrono::seconds patience) const noexcept {
  const int limit = static_cast<int>(patience.count());
  const int probes = std::min(limit - 1, 4);
  const int interval = std::max(limit / 8, 1);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, kMostUntransmitted);
  // Loopback has nothing to congest, and pacing costs every segment. Where the default is BBR,
  // streams of 4 KiB sends lose 29% without this, and those of 1 MiB 43%.
  if (local().is_loopback()) {
    constexpr char kPlainest[] = "reno";
    setsockopt(fd(), IPPROTO_TCP, TCP_CONGESTION, kPlainest, sizeof kPlainest - 1);
  }
  set(IPPROTO_TCP, TCP_KEEPIDLE, limit - probes * interval);
  set(IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set(IPPROTO_TCP, TCP_KEEPCNT, probes);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  // Keeps up the probes of a closed window, which otherwise grow two minutes apart.
  set(IPPROTO_TCP, kTcpRtoMaxMs, std::clamp(limit / 4, 1, 120) * 1000);
}

size_t Socket::send(Bytes bytes) noexcept {
  signal_when_transmitted(false);
  return sent(syscall(SYS_sendto, fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL, nullptr, 0));
}

size_t Socket::send(std::span<const iovec> pieces) noexcept {
  if (pieces.size() == 1) {
    return send(Bytes(static_cast<const std::byte*>(pieces[0].iov_base), pieces[0].iov_len));
  }
  signal_when_transmitted(false);
  const msghdr message = message_of(pieces);
  return sent(syscall(SYS_sendmsg, fd(), &message, MSG_NOSIGNAL));
}

bool Socket::send_all(Fifo& bytes) noexcept {
  while (!bytes.empty()) {
    const size_t size = send(bytes.front());
    if (size == 0) return false;
    bytes.pop(size);
  }
  return true;
}

std::optional<size_t> Socket::splice(const base::Fd& pipe, size_t size, bool more) noexcept {
  signal_when_transmitted(false);
  const SigpipeShield shield;
  const unsigned flags = SPLICE_F_NONBLOCK | (more ? SPLICE_F_MORE : 0);
  size_t done = 0;
  // A short count can hide a failure, whose signal has been raised; the next call shows it.
  while (done < size) {
    const long result = syscall(SYS_splice, pipe.get(), nullptr, fd(), nullptr, size - done, flags);
    if (result < 0 && done == 0 && (errno == EPERM || errno == ENOSYS || errno == EINVAL)) {
      return std::nullopt;
    }
    if (sent(result) == 0) break;
    done += result;
  }
  if (!can_send_) shield.absorb();
  return done;
}

size_t Socket::receive(std::span<std::byte> room) noexcept {
  return received(syscall(SYS_recvfrom, fd(), room.data(), room.size(), 0, nullptr, nullptr));
}

std::optional<size_t> Socket::receive(std::span<const iovec> pieces) noexcept {
  msghdr message = message_of(pieces);
  const long result = syscall(SYS_recvmsg, fd(), &message, 0);
  if (result < 0 && errno == EFAULT) return std::nullopt;
  return received(result);
}

size_t Socket::discard_input() noexcept {
  // With MSG_TRUNC nothing is stored; the buffer is there for tools that check system calls.
  static std::byte unused[1 << 20];
  return received(syscall(SYS_recvfrom, fd(), unused, sizeof unused, MSG_TRUNC, nullptr, nullptr));
}

size_t Socket::sent(long result) noexcept {
  if (result >= 0) return result;
  if (errno == EAGAIN) return 0;
  can_send_ = false;
  // Linux gives EPIPE for a reset that has followed a FIN, and ECONNRESET for any other.
  if (errno != EPIPE) abandon(errno);
  return 0;
}

size_t Socket::received(long result) noexcept {
  if (result > 0) return result;
  if (result < 0 && errno == EAGAIN) return 0;
  can_receive_ = false;
  if (result < 0) abandon(errno);
  return 0;
}

void Socket::abandon(int error) noexcept {
  if (failure_ == 0) failure_ = error;
  can_send_ = false;
  shutdown(fd(), SHUT_RD);
  reset_on_close();
}

size_t Socket::untransmitted() const noexcept { return queued(SIOCOUTQNSD); }

size_t Socket::unacknowledged() const noexcept { return queued(SIOCOUTQ); }

size_t Socket::queued(int request) const noexcept {
  int bytes = 0;
  ioctl(fd(), request, &bytes);
  return bytes;
}

void Socket::signal_when_transmitted(bool on) noexcept {
  if (std::exchange(signals_when_transmitted_, on) == on) return;
  set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, on ? 1 : kMostUntransmitted);
}

void Socket::half_close() noexcept {
  if (std::exchange(can_send_, false)) shutdown(fd(), SHUT_WR);
}

void Socket::reset_on_close() const noexcept {
  const linger none{.l_onoff = 1, .l_linger = 0};
  setsockopt(fd(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

base::Address Socket::local() const noexcept {
  base::Address address;
  socklen_t size = sizeof address;
  getsockname(fd(), address.get(), &size);
  return address;
}

Socket::Status Socket::status() const noexcept {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(fd(), IPPROTO_TCP, TCP_INFO, &info, &size);
  // Early on, the kernel holds very large segments to half of the peer's first window.
  const bool held_back = info.tcpi_snd_mss > 16384;
  return {.established = info.tcpi_state == TCP_ESTABLISHED,
          .closed = info.tcpi_state == TCP_CLOSE,
          .retrying = info.tcpi_retransmits > 0 || info.tcpi_probes > 1,
          .silence = std::chrono::milliseconds(
              std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv)),
          .segment_size = held_back ? info.tcpi_advmss : info.tcpi_snd_mss};
}

void Socket::set(int level, int option, int value) const noexcept {
  setsockopt(fd(), level, option, &value, sizeof value);
}

base::Fd open_udp(int family) { return open_socket(family, SOCK_DGRAM, "opening a UDP socket"); }

// The kernel sends to an address of its own from that same address.
bool is_this_host(const base::Address& address) noexcept {
  if (address.is_loopback()) return true;
  const Socket probe(
      base::Fd::open([&] { return socket(address.family(), SOCK_DGRAM | SOCK_CLOEXEC, 0); }));
  return probe && probe.connect(address) == 0 &&
         std::ranges::equal(probe.local().bytes(), address.bytes());
}

}  // namespace iwarp
