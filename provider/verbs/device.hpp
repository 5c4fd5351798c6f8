// The rdma-core device: InfiniBand, RoCE and iWARP adapters.
#pragma once

#include <memory>
#include <string>

#include "provider/tavor/transport.hpp"

namespace verbs {

/// The address that instance data names. `name` is a network interface, an RDMA device, an IP
/// address or a host name. `port` picks among a device's ports; 0 takes any.
tavor::Address locate(const std::string& name, unsigned port);

/// Fails with ENODEV if no RDMA device has `address`, and with ENETDOWN if its port is down.
std::unique_ptr<tavor::Device> make_device(tavor::Transport& transport,
                                           const tavor::Address& address);

}  // namespace verbs
