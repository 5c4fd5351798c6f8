#include "provider/tavor/interface.hpp"

#include <ifaddrs.h>
#include <net/if.h>

#include <memory>

#include "provider/tavor/error.hpp"

namespace tavor {
namespace {

std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list_interfaces() {
  ifaddrs* first = nullptr;
  check(getifaddrs(&first), "listing network interfaces");
  return {first, freeifaddrs};
}

std::optional<Address> address_in(const ifaddrs& item) noexcept {
  return item.ifa_addr ? Address::from(*item.ifa_addr) : std::nullopt;
}

}  // namespace

std::vector<Address> usable_addresses() {
  const auto list = list_interfaces();
  std::vector<Address> addresses;
  for (const ifaddrs* item = list.get(); item; item = item->ifa_next) {
    const auto address = address_in(*item);
    if (address && !address->is_link_local() && (item->ifa_flags & IFF_UP))
      addresses.push_back(*address);
  }
  return addresses;
}

Address address_of(const std::string& name) {
  const auto list = list_interfaces();
  const std::optional<Address> wanted = Address::parse(name.c_str());
  std::optional<Address> best;
  int problem = ENODEV;
  for (const ifaddrs* item = list.get(); item; item = item->ifa_next) {
    const auto address = address_in(*item);
    if (wanted ? address != wanted : name != item->ifa_name) continue;
    problem = item->ifa_flags & IFF_UP ? EADDRNOTAVAIL : ENETDOWN;
    if (!address || problem == ENETDOWN || address->is_link_local()) continue;
    if (!best || (best->family() == AF_INET6 && address->family() == AF_INET)) best = address;
  }
  if (!best) fail(("interface " + name).c_str(), problem);
  return *best;
}

}  // namespace tavor
