#include "provider/shm/socket.hpp"

#include <fcntl.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "base/error.hpp"
#include "provider/shm/layout.hpp"

namespace shm {
namespace {

using base::Fd;

struct Wire {
  Message::Kind kind;
  sockaddr_in6 address;
  LaneId lane;
};

/// The parts of a sendmsg or recvmsg. Not to be copied: they point at each other.
struct Envelope {
  Wire wire{};
  iovec part{&wire, sizeof wire};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred)) +
                                        CMSG_SPACE(Message::kFileCount * sizeof(int))> control{};
  msghdr header{.msg_iov = &part,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

struct SocketAddress {
  explicit SocketAddress(const std::string& name) noexcept
      : size(offsetof(sockaddr_un, sun_path) + 1 +
             name.copy(address.sun_path + 1, sizeof address.sun_path - 1)) {}
  const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size;
};

std::string versioned(const std::string& name) {
  return "udapl/" + std::to_string(kVersion) + "/" + name;
}

Fd make_socket() {
  Fd made = check(
      Fd::open([] { return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }),
      "opening a Unix socket");
  const int on = 1;
  base::check(setsockopt(made.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on), "SO_PASSCRED");
  return made;
}

/// The start of a small file; empty if it cannot be read.
std::array<char, 64> read_line(const char* path) noexcept {
  std::array<char, 64> text{};
  const Fd file = Fd::open([&] { return open(path, O_RDONLY | O_CLOEXEC); });
  if (!file || read(file.get(), text.data(), text.size() - 1) < 0) return {};
  return text;
}

// In a user namespace, every user that is not mapped shows as the same overflow id.
bool names_one_user(uid_t user) noexcept {
  static const uid_t kOverflow = [] {
    const auto text = read_line("/proc/sys/kernel/overflowuid");
    return text[0] ? static_cast<uid_t>(std::strtoul(text.data(), nullptr, 10)) : 65534;
  }();
  if (user != kOverflow) return true;
  unsigned long mapped = 0;
  return std::sscanf(read_line("/proc/thread-self/uid_map").data(), "%*u %*u %lu", &mapped) == 1 &&
         mapped == UINT32_MAX;
}

bool is_our_user(uid_t user) noexcept { return user == geteuid() && names_one_user(user); }

/// As it was when the peer listened or dialled.
std::optional<uid_t> user_behind(const Fd& socket) noexcept {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) return std::nullopt;
  return peer.uid;
}

// Hanging up is routine, and not worth a line in the log.
[[noreturn]] void fail_or_hung_up(const char* what) {
  if (errno == EPIPE || errno == ECONNRESET) throw base::Error(ECONNRESET);
  base::fail(what, errno == ETOOMANYREFS ? EAGAIN : errno);
}

void take_attachments(msghdr& header, Message& message) noexcept {
  size_t files = 0;
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_type == SCM_CREDENTIALS) {
      ucred sender{};
      std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
      message.from_our_user = is_our_user(sender.uid);
      message.process = sender.pid;
    }
    for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
         at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(part) + at, sizeof number);
      Fd file = Fd::adopt(number);
      if (files < message.files.size()) message.files[files++] = std::move(file);
    }
  }
}

}  // namespace

std::string socket_name(const base::Address& listener) { return versioned(listener.text().data()); }

std::string socket_name(LaneId lane) { return versioned("lane/" + std::to_string(lane)); }

Fd listen_at(const std::string& name) {
  Fd socket = make_socket();
  const SocketAddress address(name);
  base::check(bind(socket.get(), address.get(), address.size), name.c_str());
  base::check(listen(socket.get(), INT32_MAX), "listen");
  return socket;
}

Fd accept_from(const Fd& listener) noexcept {
  return Fd::open(
      [&] { return accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
}

Fd dial(const std::string& name) {
  Fd socket = make_socket();
  const SocketAddress address(name);
  if (connect(socket.get(), address.get(), address.size) < 0) {
    if (errno != EAGAIN) errno = ECONNREFUSED;
    return {};
  }
  // Only root can have become our user since it began to listen. We wait for nobody else's answer.
  const std::optional<uid_t> user = user_behind(socket);
  if (names_one_user(geteuid()) && (user == geteuid() || user == 0)) return socket;
  errno = EACCES;
  return {};
}

bool was_dialled_by_our_user(const Fd& socket) noexcept {
  const std::optional<uid_t> user = user_behind(socket);
  return user && is_our_user(*user);
}

void send_message(const Fd& socket, Message::Kind kind, LaneId lane, const base::Address& address,
                  std::initializer_list<int> files) {
  Envelope envelope{.wire = {.kind = kind, .lane = lane}};
  std::memcpy(&envelope.wire.address, address.get(), address.size());
  size_t used = 0;
  const auto attach = [&](int type, const void* data, size_t size) {
    auto* part = reinterpret_cast<cmsghdr*>(&envelope.control[used]);
    *part = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = type};
    std::memcpy(CMSG_DATA(part), data, size);
    used += CMSG_SPACE(size);
  };
  // Left to itself, the kernel would attach the real user. A refusal needs none, and its sender
  // may have none that the kernel can name.
  const ucred us{getpid(), geteuid(), getegid()};
  if (kind != Message::Kind::kRefusal) attach(SCM_CREDENTIALS, &us, sizeof us);
  if (files.size() > 0) attach(SCM_RIGHTS, files.begin(), files.size() * sizeof(int));
  envelope.header.msg_controllen = used;
  if (sendmsg(socket.get(), &envelope.header, MSG_NOSIGNAL) >= 0) return;
  if (errno == EINVAL) base::fail("naming our user and group to a peer", EPERM);
  fail_or_hung_up("writing to a peer on this host");
}

std::optional<Message> receive_message(const Fd& socket) {
  Envelope envelope;
  Message message;
  const Fd::Opening opening;
  const auto receive = [&] { return recvmsg(socket.get(), &envelope.header, MSG_CMSG_CLOEXEC); };
  ssize_t size = receive();
  // A peer that hangs up on our message gives this error ahead of its own last words.
  if (size < 0 && errno == ECONNRESET) size = receive();
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  if (size == 0) errno = ECONNRESET;
  if (size <= 0) fail_or_hung_up("reading from a peer on this host");

  take_attachments(envelope.header, message);
  if (envelope.header.msg_flags & MSG_CTRUNC) base::fail("taking a peer's descriptors", EMFILE);
  const Wire& wire = envelope.wire;
  const auto address = base::Address::from(reinterpret_cast<const sockaddr&>(wire.address));
  if (size != sizeof wire || !address) base::fail("a message from a peer on this host", EPROTO);
  message.kind = wire.kind;
  message.lane = wire.lane;
  message.address = *address;
  return message;
}

}  // namespace shm
