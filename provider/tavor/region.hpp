// Registered memory, or a window on some.
#pragma once

#include "provider/tavor/transport.hpp"

namespace tavor {

class Region {
 public:
  /// Peers may use it at once, if `access` lets them.
  Region(Transport& transport, Domain& domain, uint64_t address, uint64_t length, uint8_t access,
         Backing backing = {});
  /// A window, with remote rights only. Peers may use it once its bind request has been carried
  /// out. The parent must outlive it.
  Region(Region& parent, uint64_t address, uint64_t length, uint8_t access);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  /// Afterwards nothing touches the memory by this region's keys.
  ~Region();

  Key key() const noexcept { return key_; }
  Grant& grant() const noexcept { return transport_.keys().slot(key_); }
  Domain& domain() const noexcept { return domain_; }
  Region* parent() const noexcept { return parent_; }

  Key remote_key = 0;  // 0 without remote rights.
  std::unique_ptr<DeviceState> device_state;

 private:
  Region(Transport& transport, Domain& domain, Region* parent, Key key) noexcept;
  void show_to_devices();

  Transport& transport_;
  Domain& domain_;
  Region* parent_;
  Key key_;
};

}  // namespace tavor
