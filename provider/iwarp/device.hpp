// iWARP on the kernel's TCP. docs/iwarp.md describes it.
#pragma once

#include <memory>

#include "provider/tavor/transport.hpp"

namespace iwarp {

/// It takes on every connect, so it must be an adapter's last device.
std::unique_ptr<tavor::Device> make_device(tavor::Transport& transport);

}  // namespace iwarp
