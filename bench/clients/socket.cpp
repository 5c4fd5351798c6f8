// The machine's limit for TCP on loopback: payload alone, with no header.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/clients/bare.hpp"
#include "bench/driver/client.hpp"

namespace bench {
namespace {

int connected_socket(Team& team) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  int fd = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  if (team.leads()) {
    checked(bind(fd, generic, length), "bind");
    checked(listen(fd, 1), "listen");
    checked(getsockname(fd, generic, &length), "getsockname");
  }
  address = team.gather(address).front();
  if (team.leads()) {
    close(std::exchange(fd, checked(accept(fd, nullptr, nullptr), "accept")));
  } else {
    checked(connect(fd, generic, length), "connect");
  }
  const int on = 1;
  checked(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return fd;
}

class Socket : public Bare {
 public:
  Socket(Team& team, const Setup& setup)
      : Bare(team), fd_(connected_socket(team)), batch_(setup.batch) {}
  ~Socket() { close(fd_); }

  void send(size_t, const Region&, Bytes bytes, Report report) {
    if (batch_ != 1 && bytes.size() > kSmall) return gather(bytes);
    ++finished;
    if (batch_ == 1) return send_now(bytes);
    copy(outbox_ + unsent_, bytes.data(), bytes.size());
    unsent_ += bytes.size();
    if (unsent_ >= std::min(batch_ * bytes.size(), kStaged) || report == Report::kPlaced) {
      flush();
    }
  }

  bool poll() { return take(MSG_DONTWAIT); }

  void wait() {
    if (!spin_briefly([this] { return poll(); })) take(0);
  }

 private:
  static constexpr size_t kSmall = 16 << 10;
  static constexpr size_t kStaged = 128 << 10;
  static constexpr size_t kGathered = 512 << 10;
  static constexpr size_t kMostPieces = kGathered / kSmall;

  void send_now(Bytes bytes) const {
    while (!bytes.empty()) {
      const ssize_t sent = ::send(fd_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent >= 0 || errno != EAGAIN) bytes = bytes.subspan(checked(sent, "send"));
    }
  }

  /// Large messages share a system call without being copied.
  void gather(Bytes bytes) {
    pieces_[gathered_++] = {bytes.data(), bytes.size()};
    if (gathered_ * bytes.size() >= kGathered) flush();
  }

  void flush() {
    send_now({outbox_, std::exchange(unsent_, 0)});
    if (gathered_ == 0) return;
    const msghdr message{.msg_iov = pieces_, .msg_iovlen = gathered_};
    size_t sent = std::max<ssize_t>(sendmsg(fd_, &message, MSG_DONTWAIT | MSG_NOSIGNAL), 0);
    for (const iovec& piece : std::span(pieces_, gathered_)) {
      const size_t gone = std::min(sent, piece.iov_len);
      send_now(Bytes(static_cast<std::byte*>(piece.iov_base), piece.iov_len).subspan(gone));
      sent -= gone;
    }
    finished += std::exchange(gathered_, 0);
  }

  size_t receive_now(Bytes into, int flags) const {
    return bytes_of(recv(fd_, into.data(), into.size(), flags));
  }

  bool scatter(int flags) {
    iovec pieces[kMostPieces] = {{unfilled().data(), unfilled().size()}};
    msghdr message{.msg_iov = pieces, .msg_iovlen = std::min(posted_.size(), kMostPieces)};
    for (size_t n = 1; n < message.msg_iovlen; ++n)
      pieces[n] = {posted_[n].data(), posted_[n].size()};
    const size_t got = bytes_of(recvmsg(fd_, &message, flags));
    for (size_t left = got, length = 0; left > 0; left -= length) {
      advance(length = std::min(left, unfilled().size()));
    }
    return got != 0;
  }

  static size_t bytes_of(ssize_t got) {
    if (got < 0 && errno == EAGAIN) return 0;
    require(got != 0, "the peer closed the connection");
    return checked(got, "recv");
  }

  /// Small messages are read many at a time, and large ones straight into their buffers.
  bool take(int flags) {
    flush();
    if (posted_.empty()) return false;
    if (unread_.empty() && posted_.front().size() > kSmall) {
      if (batch_ != 1) return scatter(flags);
      const size_t got = receive_now(unfilled(), flags);
      advance(got);
      return got != 0;
    }
    if (unread_.empty()) unread_ = Bytes(inbox_).first(receive_now(inbox_, flags));
    const size_t length = std::min(unread_.size(), unfilled().size());
    copy(unfilled().data(), unread_.data(), length);
    unread_ = unread_.subspan(length);
    advance(length);
    return length != 0;
  }

  const int fd_;
  const size_t batch_;
  size_t unsent_ = 0;
  size_t gathered_ = 0;
  iovec pieces_[kMostPieces]{};
  Bytes unread_;
  alignas(kPage) std::byte outbox_[kStaged + kSmall];
  std::byte inbox_[kStaged];
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_client<bench::Socket>(argc, argv); }
