#include "test/datstat/run.hpp"

#include <regex.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <iomanip>
#include <sstream>

namespace test {
namespace {

/// Reads one value of JSON that has no white space, into an entry for each part of it.
void flatten(std::istream& text, const std::string& path,
             std::map<std::string, std::string>& into) {
  const auto take = [&](char wanted) { return text.peek() == wanted && text.ignore(); };
  if (take('{')) {
    do {
      std::string name;
      text >> std::quoted(name);
      expect(take(':'), "a colon follows a name");
      flatten(text, path + "/" += name, into);
    } while (take(','));
    expect(take('}'), "an object ends");
  } else if (take('[')) {
    std::size_t count = 0;
    for (; !take(']'); ++count) {
      expect(count == 0 || take(','), "a comma comes between items");
      flatten(text, path + "/" + std::to_string(count), into);
    }
    into[path] = std::to_string(count);
  } else if (text.peek() == '"') {
    text >> std::quoted(into[path]);
  } else {
    while (std::isalnum(text.peek()) || text.peek() == '.')
      into[path] += static_cast<char>(text.get());
    expect(into.contains(path), "there is a value");
  }
}

void await_output(pid_t process, const std::function<bool(const Output&)>& is_right, Where where) {
  for (const Stopwatch watch;;) {
    const Output output = datstat("-t 0.05", process);
    if (output.status == 0 && is_right(output)) return;
    if (watch.expired()) fail("datstat keeps saying\n" + output.text, where);
    sleep_for(20 * kMillisecond);
  }
}

}  // namespace

bool Output::has_line(const std::string& pattern) const {
  regex_t compiled;
  expect(regcomp(&compiled, ("^(" + pattern + ")$").c_str(), REG_EXTENDED | REG_NEWLINE) == 0,
         "the pattern is sound");
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

Output run(const std::string& command) {
  unsetenv("LD_PRELOAD");  // The model of verbs is for this process alone.
  std::FILE* pipe = popen(("exec 2>&1; " + command).c_str(), "re");
  expect(pipe != nullptr, "a shell starts");
  Output output;
  char block[4096];
  while (const std::size_t size = std::fread(block, 1, sizeof block, pipe)) {
    output.text.append(block, size);
  }
  const int status = pclose(pipe);
  expect(WIFEXITED(status), "the command ends by itself");
  output.status = WEXITSTATUS(status);
  return output;
}

Output datstat(const std::string& arguments) { return run("'" DATSTAT "' " + arguments); }

Output datstat(const std::string& options, pid_t process) {
  return datstat(options + " " + std::to_string(process));
}

Json::Json(pid_t process, const std::string& options) {
  const Output output = datstat("--json " + options, process);
  if (output.status != 0) fail(output.text);
  std::istringstream text(output.text);
  flatten(text, "", values_);
  expect(text.get() == '\n' && text.get() == EOF, "the JSON is one line");
}

Json Json::at(const std::string& path) const {
  Json inner = *this;
  inner.prefix_ += path + "/";
  return inner;
}

std::string Json::text(const std::string& path) const {
  const auto found = values_.find(prefix_ + path);
  if (found == values_.end()) fail("the JSON has no " + prefix_ + path);
  return found->second;
}

void expect_problem(const std::string& kind, const std::string& pattern, pid_t process,
                    Where where) {
  await_output(
      process,
      [&](const Output& output) {
        const std::string& text = output.text;
        const Output last{text.substr(text.rfind("\n\n"))};
        return last.has_line("! (IA [0-9]+: )?" + pattern);
      },
      where);
  const Json json(process, "-t 0.05");
  for (int index = 0; index < json.number("problems"); ++index) {
    if (json.text("problems/" + std::to_string(index) + "/kind") == kind) return;
  }
  fail("the JSON has no problem of the kind " + kind, where);
}

void expect_healthy(pid_t process, Where where) {
  sleep_for(60 * kMillisecond);
  await_output(
      process, [](const Output& output) { return !output.has_line("!.*"); }, where);
}

}  // namespace test
