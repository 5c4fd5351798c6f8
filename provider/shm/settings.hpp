// The settings of the shared-memory device.
#pragma once

#include "provider/settings.hpp"

namespace shm {

struct Settings {
  void read(provider::SettingWords& words) {
    words.take("shm", enabled);
    words.take("direct", direct);
    words.take("pull", pull);
  }

  bool enabled = true;
  bool direct = true;        // Copy straight to and from a peer's sealed memory files.
  std::optional<bool> pull;  // Long payloads go by loans. Unless it is given, where that is faster.
};

}  // namespace shm
