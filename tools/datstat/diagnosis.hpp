// What a person should look at.
#pragma once

#include "tools/datstat/snapshot.hpp"

namespace datstat {

struct Problem {
  const char* kind;  // For scripts. datstat(1) lists them.
  size_t ia;         // From 1; 0 if it is about the whole process.
  std::string text;
};

/// For how long it has waited for a receive or for its peer; 0 if it waits for neither.
double seconds_stuck(const Process& process, const Endpoint& endpoint);

/// Whether requests look stuck. They may only have been posted a moment ago, after a long pause:
/// diagnose() tells by comparing with an earlier snapshot.
bool needs_second_look(const Process& process, double patience);

/// A wait that is shorter than `patience`, in seconds, is no problem.
std::vector<Problem> diagnose(const Process& process, double patience);

}  // namespace datstat
