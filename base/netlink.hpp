// Questions to the kernel about links, addresses, routes and sockets: see rtnetlink(7) and
// sock_diag(7).
#pragma once

#include <linux/rtnetlink.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace base::netlink {

using Bytes = std::span<const std::byte>;

/// The value that `bytes` start with. What they lack of it is zero.
template <class Value>
Value value_of(Bytes bytes) noexcept {
  Value value{};
  std::copy_n(bytes.data(), std::min(bytes.size(), sizeof value),
              reinterpret_cast<std::byte*>(&value));
  return value;
}

std::string_view text_of(Bytes bytes) noexcept;

/// The attributes of a message, or those nested in another attribute.
class Attributes {
 public:
  explicit Attributes(Bytes bytes) noexcept : bytes_(bytes) {}

  std::vector<Bytes> all(uint16_t type) const;
  /// The first of its type, or no bytes.
  Bytes operator[](uint16_t type) const;

 private:
  Bytes bytes_;
};

/// A header of the message's own kind, such as an rtmsg, and then attributes.
class Request {
 public:
  Request(uint16_t type, uint16_t flags, const auto& header) : type_(type), flags_(flags) {
    append(std::as_bytes(std::span(&header, 1)));
  }
  Request& add(uint16_t attribute, Bytes value);

 private:
  friend class Socket;
  void append(Bytes bytes);

  uint16_t type_;
  uint16_t flags_;
  std::vector<std::byte> body_;
};

class Socket {
 public:
  explicit Socket(int protocol = NETLINK_ROUTE);

  /// Calls `visit` with each answer. Returns the errno with which the kernel refuses, or 0.
  template <class Header>
  [[nodiscard]] int ask(const Request& request,
                        const std::function<void(const Header&, Attributes)>& visit) const {
    return exchange(request, [&](Bytes body) {
      visit(value_of<Header>(body), Attributes(body.subspan(NLMSG_ALIGN(sizeof(Header)))));
    });
  }

 private:
  int exchange(const Request& request, const std::function<void(Bytes)>& visit) const;

  Fd fd_;
};

}  // namespace base::netlink
