// The cases of the function test (-T F).
#pragma once

#include <vector>

#include "dapltest/fixture.hpp"

namespace dapltest {

/// Passes unless it throws. Its number is its place in the group, which scripts depend on.
struct FunctionCase {
  const char* description;
  void (*run)(Fixture& fixture);
};

struct FunctionGroup {
  const char* name;
  std::vector<FunctionCase> cases;
};

/// hwconn, endpoint, pz, mem and connmgt.
std::vector<FunctionGroup> object_groups();
FunctionGroup query_group();

inline void expect_error(DAT_RETURN result, DAT_RETURN_TYPE expected) {
  if (has_type(result, expected)) return;
  throw Failure("expected " + describe_return(expected) + ", got " + describe_return(result));
}

inline void expect(bool holds, const char* what) {
  if (!holds) throw Failure(text("wrong %s", what));
}

}  // namespace dapltest
