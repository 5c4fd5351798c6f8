// This host's network interfaces. libdat lists adapters by the rule that the provider opens them
// by.
#pragma once

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <memory>

namespace dat {

/// Calls `visit` with each address of each interface. Returns -1, and sets errno, if it cannot.
template <class Visit>
[[nodiscard]] int visit_interfaces(Visit visit) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return -1;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  for (const ifaddrs* item = first; item; item = item->ifa_next) visit(*item);
  return 0;
}

inline bool is_up(const ifaddrs& item) noexcept { return item.ifa_flags & IFF_UP; }

/// Whether an adapter can have this address: it is up, and IPv4 or routable IPv6.
inline bool is_usable(const ifaddrs& item) noexcept {
  const sockaddr* address = item.ifa_addr;
  if (!address || !is_up(item)) return false;
  if (address->sa_family != AF_INET6) return address->sa_family == AF_INET;
  return !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
}

}  // namespace dat
