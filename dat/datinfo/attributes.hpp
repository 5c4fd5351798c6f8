// What dat_ia_query reports, as text.
#pragma once

#include <dat/udat.h>

#include <string>

namespace dat {

enum class Detail { kMainLimits, kEverything };

/// One attribute a line, under the name that it has in DAT_IA_ATTR or DAT_PROVIDER_ATTR.
std::string describe_adapter(DAT_IA_HANDLE ia, Detail detail);

}  // namespace dat
