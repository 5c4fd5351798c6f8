// For tests that change the guest's network.
#pragma once

#include <cstdlib>
#include <string>

#include "test/support/expect.hpp"

namespace test {

/// Runs a shell command, and throws if it fails or if this is not the guest.
inline void in_guest(const std::string& command, Where where = Where()) {
  const std::string guarded = UDAPL_IN_GUEST " sh -ec '" + command + "'";
  if (std::system(guarded.c_str()) != 0) fail("this failed: " + command, where);
}

}  // namespace test
