// The DAT_RETURN values that come up everywhere.
#pragma once

#include <dat/udat.h>

#include <exception>

#include "dat/result.hpp"

namespace udapl {

using dat::error;

/// The argument at `position`, from 1, is at fault.
constexpr DAT_RETURN bad_argument(int position) {
  return error(DAT_INVALID_PARAMETER,
               static_cast<DAT_RETURN_SUBTYPE>(DAT_INVALID_ARG1 + position - 1));
}

constexpr DAT_RETURN bad_handle(DAT_RETURN_SUBTYPE kind) { return error(DAT_INVALID_HANDLE, kind); }

/// How a constructor says no.
struct Refusal : std::exception {
  explicit Refusal(DAT_RETURN value) noexcept : result(value) {}
  DAT_RETURN result;
};

/// Writes an output that the caller may have left out.
template <class Output, class Value>
void give(Output* output, Value value) noexcept {
  if (output) *output = value;
}

constexpr DAT_BOOLEAN to_boolean(bool value) { return value ? DAT_TRUE : DAT_FALSE; }

}  // namespace udapl
