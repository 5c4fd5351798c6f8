// Faults that no software device produces, put between the library and libibverbs. For a child.
#pragma once

#include <infiniband/verbs.h>

namespace test {

/// From now on a port going down is reported as this event instead.
void report_port_error_as(ibv_event_type type);

/// The device of the latest queue pair refuses every request from now on.
void refuse_requests();

}  // namespace test
