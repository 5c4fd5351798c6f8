// What dapltest prints, and how it fails. Scripts read stdout, so errors go there too.
#pragma once

#include <dat/udat.h>

#include <stdexcept>
#include <string>

namespace dapltest {

/// Ends a test. The text is the cause.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The adapter delivered something wrong, as opposed to a peer that left or misbehaved.
struct Corruption : Failure {
  using Failure::Failure;
};

/// A test that is badly described, on the command line or by a client.
struct BadCommand : Failure {
  using Failure::Failure;
};

[[gnu::format(printf, 1, 2)]] std::string text(const char* format, ...);

/// Prints and flushes one line. Lines of different threads do not mix.
void say(const std::string& line) noexcept;

/// As `say`, but only once `enable_trace` has been called.
void trace(const std::string& line) noexcept;
void enable_trace() noexcept;

/// Prints a failure that must not stop the program, but makes its exit status non-zero.
void note_failure(const std::string& cause) noexcept;
bool any_failure_noted() noexcept;

std::string describe_return(DAT_RETURN result);
const char* name_of(DAT_EVENT_NUMBER event) noexcept;
const char* name_of(DAT_DTO_COMPLETION_STATUS status) noexcept;

inline bool has_type(DAT_RETURN result, DAT_RETURN_TYPE type) noexcept {
  return DAT_GET_TYPE(result) == static_cast<DAT_RETURN>(type);
}

inline void check(DAT_RETURN result, const char* call) {
  if (result != DAT_SUCCESS) throw Failure(text("%s: %s", call, describe_return(result).c_str()));
}

}  // namespace dapltest
