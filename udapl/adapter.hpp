// The one place that knows the devices.
#pragma once

#include <memory>
#include <string_view>

#include "provider/tavor/transport.hpp"

namespace udapl {

/// Starts the devices that a dat.conf line's instance data asks for.
std::unique_ptr<tavor::Transport> open_adapter(std::string_view instance_data);

}  // namespace udapl
