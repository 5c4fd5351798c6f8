// Trace points for perf, bpftrace and SystemTap. Each is one no-op until a tracer attaches.
// datstat(1) lists them.
#pragma once

#if __has_include(<sys/sdt.h>)
#define SDT_USE_VARIADIC
#include <sys/sdt.h>
#define UDAPL_TRACE(name, ...) STAP_PROBEV(udapl, name, __VA_ARGS__)
#else
#define UDAPL_TRACE(name, ...) static_cast<void>(sizeof(base::traced(__VA_ARGS__)))
#endif

namespace base {

/// Never called. It keeps the arguments checked, and in use, in a build with no trace points.
template <class... Arguments>
int traced(Arguments...);

}  // namespace base
