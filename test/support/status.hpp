// Assertions on a DAT_RETURN, which print its names.
#pragma once

#include <dat/udat.h>

#include "test/support/expect.hpp"

namespace test {

constexpr unsigned kAnySubtype = ~0U;

/// Throws unless the call succeeded. Any thread may use it.
void must(DAT_RETURN result, Where where = Where());

/// Whether `result` is an error of that type and subtype.
bool is_error(DAT_RETURN result, unsigned type, unsigned subtype = kAnySubtype);

/// A Catch2 check of `is_error`: the test goes on after a mismatch.
void check_error(DAT_RETURN result, unsigned type, unsigned subtype = kAnySubtype,
                 Where where = Where());

/// Checks for DAT_INVALID_PARAMETER that blames the argument at `position`, counted from 1.
void check_bad_argument(DAT_RETURN result, unsigned position, Where where = Where());

}  // namespace test
