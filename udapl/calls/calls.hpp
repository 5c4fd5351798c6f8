// The provider's entry points. Each checks handles and arguments, and then calls one method.
#pragma once

#include <dat/dat_registry.h>

namespace udapl {

/// Every slot filled in. It is never destroyed: stale handles still point to it.
const DAT_PROVIDER& provider_table() noexcept;

void add_adapter_calls(DAT_PROVIDER& table) noexcept;
void add_memory_calls(DAT_PROVIDER& table) noexcept;
void add_event_calls(DAT_PROVIDER& table) noexcept;
void add_endpoint_calls(DAT_PROVIDER& table) noexcept;
void add_connection_calls(DAT_PROVIDER& table) noexcept;
void add_transfer_calls(DAT_PROVIDER& table) noexcept;

}  // namespace udapl
