// Why a connection has ended, in words for its user.
#pragma once

#include "provider/iwarp/stream.hpp"

namespace iwarp {

/// Null for an orderly end.
const char* cause_of_end(const Stream& stream, bool timed_out) noexcept;

}  // namespace iwarp
