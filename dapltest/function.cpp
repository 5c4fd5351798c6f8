// The function test (-T F): runs the chosen cases, each on a newly opened adapter.

#include <algorithm>

#include "dapltest/function_cases.hpp"
#include "dapltest/run.hpp"

namespace dapltest {
namespace {

std::vector<FunctionGroup> chosen_groups(const FunctionTest& test) {
  std::vector<FunctionGroup> groups = object_groups();
  groups.push_back(query_group());
  if (test.group.empty()) return groups;

  std::erase_if(groups, [&](const FunctionGroup& group) { return group.name != test.group; });
  if (groups.empty()) throw BadCommand("there is no group '" + test.group + "'");
  for (const uint32_t number : test.cases) {
    if (number < groups.front().cases.size()) continue;
    throw BadCommand(text("group %s has no case%u", test.group.c_str(), number));
  }
  return groups;
}

bool passes(const FunctionCase& each, const std::string& adapter) {
  Fixture fixture(adapter);
  try {
    each.run(fixture);
    return true;
  } catch (const Failure& failure) {
    say(text("Cause: %s", failure.what()));
    return false;
  }
}

}  // namespace

void run(const Options& options, const FunctionTest& test) {
  unsigned failed = 0;
  for (const FunctionGroup& group : chosen_groups(test)) {
    for (uint32_t number = 0; number < group.cases.size(); ++number) {
      if (!test.cases.empty() && std::count(test.cases.begin(), test.cases.end(), number) == 0) {
        continue;
      }
      const FunctionCase& each = group.cases[number];
      say(text("Function feature: %s, case: %u\nDescription: %s", group.name, number,
               each.description));
      const bool passed = passes(each, options.adapter);
      say(passed ? "Result: PASS\n" : "Result: FAIL\n");
      failed += !passed;
    }
  }
  if (failed) throw Failure(text("%u function cases failed", failed));
}

}  // namespace dapltest
