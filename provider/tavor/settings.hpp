// The key=value words of an adapter's instance data.
#pragma once

#include <cstdint>
#include <string_view>

namespace tavor {

/// Equal but for letter case.
bool same_word(std::string_view a, std::string_view b) noexcept;

struct Settings {
  /// Takes one word. False, with the cause logged, if it is not a setting or its value is bad.
  bool parse(std::string_view word) noexcept;

  bool shm = true;     // Reach peers on this host through shared memory.
  bool direct = true;  // Copy straight to and from such a peer's memory where that is faster.
  bool crc = false;    // Ask for a checksum on every iWARP frame.
  bool splice = true;  // Lend TCP our pages for a stream of long messages.
  uint32_t mpa_revision = 2;  // Of the iWARP connections that we start.
  uint32_t dead_peer_s = 30;  // A TCP peer that is silent for so long is gone.
  uint32_t connect_retry_ms = 200;
  uint32_t cq_count = 0;  // Moderation of notifications; 0 where not given.
  uint32_t cq_usec = 0;
  uint32_t device_depth = 65535;  // The most that one queue of an RDMA adapter holds.
};

}  // namespace tavor
