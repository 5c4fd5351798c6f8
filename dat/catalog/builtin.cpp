#include "dat/catalog/builtin.hpp"

#include <net/if.h>
#include <net/route.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "dat/catalog/system.hpp"
#include "dat/catalog/text.hpp"
#include "dat/interfaces.hpp"

namespace dat {
namespace {

constexpr char kLocal[] = "local";

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

std::string first_line(const std::string& path) {
  return split_lines(read_file(path).bytes).front();
}

std::vector<std::string> interfaces_with_address() {
  std::vector<std::string> names;
  const int result = visit_interfaces([&](const ifaddrs& item) {
    if (is_usable(item)) add_once(names, item.ifa_name);
  });
  if (result != 0) throw_if_exhausted(errno);
  return names;
}

/// The network interfaces of one port of an RDMA device, given their folders in sysfs.
std::vector<std::string> port_interfaces(const std::string& device, const std::string& port) {
  // RoCE and iWARP name the interface behind each address; a VLAN has entries of its own.
  std::vector<std::string> names;
  const std::string addresses = device + "/ports/" + port + "/gid_attrs/ndevs/";
  for (const std::string& index : list_folder(addresses)) {
    if (const std::string name = first_line(addresses + index); !name.empty())
      add_once(names, name);
  }
  if (!names.empty()) return names;

  // IPoIB interfaces hang off the same PCI function, and count its ports from zero.
  const std::string siblings = device + "/device/net/";
  for (const std::string& name : list_folder(siblings)) {
    const std::string folder = siblings + name;
    if (std::atol(first_line(folder + "/dev_port").c_str()) + 1 == std::atol(port.c_str()))
      names.push_back(name);
  }
  return names;
}

struct DefaultRoute {
  char interface[IFNAMSIZ] = {};
  unsigned flags = 0;
  unsigned metric = 0;
};

/// A line of /proc/net/route.
bool parse_ipv4_default(const std::string& line, DefaultRoute& route) {
  unsigned mask = 0;
  return std::sscanf(line.c_str(), "%15s %*x %*x %x %*u %*u %u %x", route.interface, &route.flags,
                     &route.metric, &mask) == 4 &&
         mask == 0;
}

/// A line of /proc/net/ipv6_route.
bool parse_ipv6_default(const std::string& line, DefaultRoute& route) {
  unsigned prefix = 0;
  return std::sscanf(line.c_str(), "%*s %x %*s %*s %*s %x %*x %*x %x %15s", &prefix, &route.metric,
                     &route.flags, route.interface) == 4 &&
         prefix == 0;
}

}  // namespace

std::optional<Entry> builtin_entry(const std::string& name) {
  std::string instance_data = name;
  if (name != kLocal) {
    if (!name.starts_with("tcp-") && !name.starts_with("verbs-")) return std::nullopt;
    const std::size_t dash = name.find('-');
    // A name cannot smuggle options into the instance data.
    if (dash + 1 == name.size() || name.find_first_of(" \t\r\n=") != std::string::npos)
      return std::nullopt;
    instance_data[dash] = ' ';
  }
  const Key key{name, {}, true};
  return Entry{key, kOwnProvider, instance_data};
}

Host Host::current() { return {"", interfaces_with_address(), DAT_HAS_VERBS}; }

Host::Host(std::string root, std::vector<std::string> interfaces, bool has_verbs)
    : root_(std::move(root)), interfaces_(std::move(interfaces)), has_verbs_(has_verbs) {}

std::vector<std::string> Host::best_adapters() const {
  std::vector<std::string> names;
  // A container often sees the host's devices in sysfs, but is given no way to open them.
  if (access((root_ + "/dev/infiniband/rdma_cm").c_str(), R_OK | W_OK) == 0) {
    for (const std::string& interface : rdma_interfaces(Ports::kActive)) {
      if (is_up(interface)) names.push_back("verbs-" + interface);
    }
  }
  if (!names.empty()) return names;
  if (const auto interface = default_route_interface()) return {"tcp-" + *interface};
  return {kLocal};
}

std::vector<std::string> Host::all_adapters() const {
  std::vector<std::string> names;
  for (const std::string& interface : rdma_interfaces(Ports::kAll))
    names.push_back("verbs-" + interface);
  for (const std::string& interface : interfaces_) names.push_back("tcp-" + interface);
  names.emplace_back(kLocal);
  return names;
}

std::vector<std::string> Host::rdma_interfaces(Ports which) const {
  if (!has_verbs_) return {};
  std::vector<std::string> names;
  const std::string devices = root_ + "/sys/class/infiniband/";
  for (const std::string& name : list_folder(devices)) {
    const std::string device = devices + name;
    const std::string ports = device + "/ports/";
    for (const std::string& port : list_folder(ports)) {
      const std::string folder = ports + port;
      if (which == Ports::kActive && first_line(folder + "/state") != "4: ACTIVE") continue;
      for (const std::string& interface : port_interfaces(device, port)) add_once(names, interface);
    }
  }
  return names;
}

std::optional<std::string> Host::default_route_interface() const {
  for (const auto& [table, parse] : {std::pair{"/proc/net/route", &parse_ipv4_default},
                                     std::pair{"/proc/net/ipv6_route", &parse_ipv6_default}}) {
    std::optional<DefaultRoute> best;
    for (const std::string& line : split_lines(read_file(root_ + table).bytes)) {
      DefaultRoute route;
      if (!parse(line, route) || (route.flags & (RTF_UP | RTF_REJECT)) != RTF_UP) continue;
      if (is_up(route.interface) && (!best || route.metric < best->metric)) best = route;
    }
    if (best) return best->interface;
  }
  return std::nullopt;
}

bool Host::is_up(const std::string& interface) const {
  return std::find(interfaces_.begin(), interfaces_.end(), interface) != interfaces_.end();
}

}  // namespace dat
