// Protection domains, registered memory and memory windows.
#pragma once

#include "provider/memory/region.hpp"
#include "provider/tavor/queue_pair.hpp"
#include "provider/verbs/hardware.hpp"

namespace verbs {

class Link;

struct Window : provider::DeviceState, base::ListHook<> {
  Mr own_region;  // Stands in where there can be no window, and is open even before the bind.
  // Of type 1, which serves its whole domain; or of type 2, for the queue pair that binds it.
  Mw handle;
  memory::Key key = 0;
  ibv_mw_bind_info range{};
  Link* binder = nullptr;  // While the device has the bind.
};

class Memory {
 public:
  explicit Memory(const Hardware& hardware) noexcept : hardware_(hardware) {}

  /// Allocated at its first use.
  const std::shared_ptr<ibv_pd>& pd(provider::Domain& domain) const;
  /// Registers a region, or prepares a window for its bind.
  void add(memory::Region& region);
  /// The window that a bind request names, once. Null if it is gone, or gives no rights.
  Window* take_unbound(memory::Key key) noexcept;

 private:
  Mr enroll(memory::Region& region, unsigned rights) const;
  void add_window(memory::Region& region);

  const Hardware& hardware_;
  base::List<Window> unbound_;
};

bool has_live_keys(const tavor::Entry& entry, const tavor::QueuePair& queue_pair) noexcept;

/// The device's form of a segment whose key is live.
inline ibv_sge translate(const tavor::Segment& segment, const memory::Grants& keys) noexcept {
  return {segment.address, segment.length, keys.slot(segment.key).device_key};
}

/// Gives the device's form of an entry's segments. A key that has died since the post becomes one
/// that the device refuses when the entry's turn comes, and the result is false.
inline bool translate(const tavor::Entry& entry, const memory::Grants& keys,
                      ibv_sge* list) noexcept {
  bool live = true;
  for (const tavor::Segment& segment : entry.segments()) {
    *list = translate(segment, keys);
    if (!keys.slot(segment.key).has_key(segment.key)) [[unlikely]] {
      list->lkey = 0;
      live = false;
    }
    ++list;
  }
  return live;
}

}  // namespace verbs
