// One open adapter, as the transport module sees it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "provider/tavor/device.hpp"
#include "provider/tavor/key_table.hpp"
#include "provider/tavor/settings.hpp"
#include "provider/tavor/wrid_list.hpp"

namespace tavor {

/// Listens on one port with every device.
using Listeners = std::vector<std::unique_ptr<Listener>>;

class Transport {
 public:
  explicit Transport(const Settings& settings) : settings_(settings) {}
  ~Transport() { engine_.stop(); }

  /// Connects try the devices in the order in which they were added. Before start() only.
  void add(std::unique_ptr<Device> device);
  void start(const Address& address);

  const Address& address() const noexcept { return address_; }
  const Settings& settings() const noexcept { return settings_; }
  const Capabilities& capabilities() const noexcept { return capabilities_; }
  const std::vector<std::unique_ptr<Device>>& devices() const noexcept { return devices_; }
  Engine& engine() noexcept { return engine_; }
  KeyTable& keys() noexcept { return keys_; }
  ReapList& reap_list() noexcept { return reap_list_; }

  Domain make_domain() noexcept { return {.id = ++domains_made_}; }

  /// Port 0 asks for any that is free on all devices.
  Listeners listen(uint16_t port, Acceptor& acceptor);
  /// False if no device finds a listener.
  bool connect(QueuePair& queue_pair, const Address& remote, Bytes private_data);

  void bind_failed(Key window) noexcept {
    for (const auto& device : devices_) device->bind_failed(window);
  }

  /// Called by a device when its port goes down or it is removed.
  std::function<void()> on_adapter_failure;

 private:
  Listeners listen_on_all(uint16_t port, Acceptor& acceptor);

  KeyTable keys_;
  Engine engine_;
  Settings settings_;
  Address address_;
  Capabilities capabilities_;
  uint32_t domains_made_ = 0;
  ReapList reap_list_;
  std::vector<std::unique_ptr<Device>> devices_;
};

}  // namespace tavor
