// Faults that no software device produces, put between the library and libibverbs. For a child.
#pragma once

#include <infiniband/verbs.h>

namespace test {

/// From now on a port going down is reported as this event instead.
void report_port_error_as(ibv_event_type type);

/// The device of the latest queue pair refuses every request from now on.
void refuse_requests();

/// The same device reports every completion with this status from now on.
void fail_completions(ibv_wc_status status);

/// The same device shows no completion until one of its queue pairs has been destroyed, and
/// aborts the process if that one is then given a receive.
void delay_completions();

/// The same device refuses every bind from now on.
void refuse_binds();

/// Devices opened from now on claim to hold this many objects of each kind, and regions this long.
void shrink_limits(int objects, uint64_t region_length);

}  // namespace test
