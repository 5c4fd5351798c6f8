// The counter operations of dat_extension_op.
#pragma once

#include <dat/udat.h>

#include <cstdarg>

namespace udapl {

DAT_RETURN query_counters(DAT_HANDLE handle, va_list arguments) noexcept;
DAT_RETURN print_counters(DAT_HANDLE handle, va_list arguments) noexcept;
/// Starts or stops.
DAT_RETURN switch_counters(DAT_HANDLE handle, va_list arguments) noexcept;
DAT_RETURN query_named_counter(DAT_HANDLE handle, va_list arguments) noexcept;

}  // namespace udapl
