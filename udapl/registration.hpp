// The adapters that libdat has asked us to serve.
#pragma once

#include <string>

namespace udapl {

/// From the dat.conf line that was last loaded under this name.
std::string instance_data_of(const char* name);

}  // namespace udapl
