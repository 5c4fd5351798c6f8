// Assertions that throw, for use where Catch2's macros cannot go: in helpers and in threads.
#pragma once

#include <string>

namespace test {

/// As a default argument, the place of the call.
struct Where {
  explicit Where(const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : file(file), line(line) {}
  const char* file;
  int line;
};

[[noreturn]] void fail(const std::string& what, Where where = Where());

inline void expect(bool holds, const char* what, Where where = Where()) {
  if (!holds) fail(std::string("expected that ") + what, where);
}

}  // namespace test
