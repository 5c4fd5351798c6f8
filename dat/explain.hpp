// What the registry writes to the log, so that a failed open is never a mystery.
#pragma once

#include "dat/catalog/catalog.hpp"

namespace dat {

/// Which files were read, and what is wrong in them.
void log_catalog(const Catalog& catalog);

/// Why nothing matches `request`, with every line that bears its name.
void log_miss(const Catalog& catalog, const Key& request, DAT_RETURN_SUBTYPE miss);

}  // namespace dat
