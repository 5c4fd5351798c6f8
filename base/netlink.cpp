#include "base/netlink.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.hpp"

namespace base::netlink {
namespace {

// The kernel fills no more than this at a time.
constexpr size_t kLongestAnswer = 32768;

/// What follows a message or an attribute of this length, and its padding.
Bytes after(Bytes bytes, size_t length) noexcept {
  return bytes.subspan(std::min<size_t>(NLMSG_ALIGN(length), bytes.size()));
}

}  // namespace

std::string_view text_of(Bytes bytes) noexcept {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.substr(0, text.find('\0'));
}

std::vector<Bytes> Attributes::all(uint16_t type) const {
  std::vector<Bytes> found;
  for (Bytes rest = bytes_; !rest.empty();) {
    const auto header = value_of<nlattr>(rest);
    if ((header.nla_type & NLA_TYPE_MASK) == type) {
      found.push_back(after(rest.first(header.nla_len), sizeof header));
    }
    rest = after(rest, header.nla_len);
  }
  return found;
}

Bytes Attributes::operator[](uint16_t type) const {
  const std::vector<Bytes> found = all(type);
  return found.empty() ? Bytes() : found.front();
}

Request& Request::add(uint16_t attribute, Bytes value) {
  const nlattr header{static_cast<uint16_t>(sizeof(nlattr) + value.size()), attribute};
  append(std::as_bytes(std::span(&header, 1)));
  append(value);
  return *this;
}

void Request::append(Bytes bytes) {
  const size_t start = body_.size();
  body_.resize(NLMSG_ALIGN(start + bytes.size()));
  std::copy(bytes.begin(), bytes.end(), body_.begin() + start);
}

Socket::Socket(int protocol)
    : fd_(check(Fd::open([&] { return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol); }),
                "opening a netlink socket")) {}

// By raw system calls, which are no cancellation points. Neither sleeps.
int Socket::exchange(const Request& request, const std::function<void(Bytes)>& visit) const {
  nlmsghdr header{.nlmsg_len = static_cast<uint32_t>(sizeof(nlmsghdr) + request.body_.size()),
                  .nlmsg_type = request.type_,
                  .nlmsg_flags = static_cast<uint16_t>(NLM_F_REQUEST | request.flags_)};
  iovec parts[] = {{&header, sizeof header},
                   {const_cast<std::byte*>(request.body_.data()), request.body_.size()}};
  const msghdr message{.msg_iov = parts, .msg_iovlen = std::size(parts)};
  check(syscall(SYS_sendmsg, fd_.get(), &message, 0), "writing to netlink");

  std::vector<std::byte> buffer(kLongestAnswer);
  for (;;) {
    const long size =
        syscall(SYS_recvfrom, fd_.get(), buffer.data(), buffer.size(), 0, nullptr, nullptr);
    for (Bytes rest(buffer.data(), check(size, "reading from netlink")); !rest.empty();) {
      const auto answer = value_of<nlmsghdr>(rest);
      if (answer.nlmsg_len > rest.size()) return EMSGSIZE;
      const Bytes body = after(rest.first(answer.nlmsg_len), sizeof answer);
      if (answer.nlmsg_type == NLMSG_DONE || answer.nlmsg_type == NLMSG_ERROR) {
        return -value_of<int>(body);
      }
      visit(body);
      if (!(answer.nlmsg_flags & NLM_F_MULTI)) return 0;
      rest = after(rest, answer.nlmsg_len);
    }
  }
}

}  // namespace base::netlink
