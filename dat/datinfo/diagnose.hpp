// For tools: what to tell a user whose adapter did not open.
#pragma once

#include <cstdio>
#include <string>

namespace dat {

/// Prints, indented, why `name` does not open, which dat.conf is in use, and which adapters do
/// open. Tries each in a child process, and waits for it.
void explain_failed_open(const std::string& name, std::FILE* out = stderr) noexcept;

}  // namespace dat
