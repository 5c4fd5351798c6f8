// An adapter's address, as the tools print it.
#pragma once

#include <netdb.h>

#include <string>

namespace dat {

/// In numbers, and without the port.
inline std::string address_text(const sockaddr* address) {
  if (!address) return "none";
  const socklen_t size =
      address->sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
  char text[NI_MAXHOST];
  const int error = getnameinfo(address, size, text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  return error ? "unknown" : text;
}

}  // namespace dat
