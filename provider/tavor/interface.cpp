#include "provider/tavor/interface.hpp"

#include <ifaddrs.h>
#include <net/if.h>

#include <memory>

#include "provider/tavor/error.hpp"

namespace tavor {

Address address_of(const std::string& name) {
  ifaddrs* first = nullptr;
  check(getifaddrs(&first), "listing network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);

  const std::optional<Address> wanted = Address::parse(name.c_str());
  std::optional<Address> best;
  int problem = ENODEV;
  for (const ifaddrs* item = first; item; item = item->ifa_next) {
    const auto address = item->ifa_addr ? Address::from(*item->ifa_addr) : std::nullopt;
    if (wanted ? address != wanted : name != item->ifa_name) continue;
    problem = item->ifa_flags & IFF_UP ? EADDRNOTAVAIL : ENETDOWN;
    if (!address || problem == ENETDOWN || address->is_link_local()) continue;
    if (!best || (best->family() == AF_INET6 && address->family() == AF_INET)) best = address;
  }
  if (!best) fail(("interface " + name).c_str(), problem);
  return *best;
}

}  // namespace tavor
