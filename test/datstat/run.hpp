// Running datstat, and reading what it says.
#pragma once

#include <unistd.h>

#include <map>
#include <string>

#include "test/support/fixtures.hpp"

namespace test {

struct Output {
  bool has(const std::string& part) const { return text.find(part) != text.npos; }
  /// Whether a whole line matches that POSIX extended expression.
  bool has_line(const std::string& pattern) const;

  std::string text;  ///< With the error output.
  int status = 0;
};

/// A shell's command line.
Output run(const std::string& command);
Output datstat(const std::string& arguments);
Output datstat(const std::string& options, pid_t process);

/// A place in the JSON about one process. A path is names and indices, with slashes between.
class Json {
 public:
  explicit Json(pid_t process = getpid(), const std::string& options = "");

  Json at(const std::string& path) const;
  /// An array gives its length. Throws if there is nothing there.
  std::string text(const std::string& path) const;
  double number(const std::string& path) const { return std::stod(text(path)); }
  double counter(const std::string& name) const { return number("counters/" + name); }

 private:
  std::map<std::string, std::string> values_;
  std::string prefix_ = "/processes/0/";
};

/// Runs datstat until it ends with lines of problems, of which one matches, and has that kind.
void expect_problem(const std::string& kind, const std::string& pattern, pid_t process = getpid(),
                    Where where = Where());
/// Runs it until it names none, with no patience for any wait.
void expect_healthy(pid_t process = getpid(), Where where = Where());

}  // namespace test
