#include "dapltest/report.hpp"

#include <atomic>
#include <cstdarg>
#include <cstdio>

namespace dapltest {
namespace {

std::atomic<bool> tracing;
std::atomic<bool> failure_noted;

}  // namespace

std::string text(const char* format, ...) {
  char line[2048];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  return line;
}

void say(const std::string& line) noexcept {
  std::printf("%s\n", line.c_str());
  std::fflush(stdout);
}

void trace(const std::string& line) noexcept {
  if (tracing) say(line);
}

void enable_trace() noexcept { tracing = true; }

void note_failure(const std::string& cause) noexcept {
  failure_noted = true;
  say("Dapltest: FAILED: " + cause);
}

bool any_failure_noted() noexcept { return failure_noted; }

std::string describe_return(DAT_RETURN result) {
  const char* type = nullptr;
  const char* subtype = nullptr;
  if (dat_strerror(result, &type, &subtype) != DAT_SUCCESS) return text("DAT error %#x", result);
  return subtype && *subtype ? text("%s (%s)", type, subtype) : type;
}

#define NAME_CASE(constant) \
  case constant: return #constant

const char* name_of(DAT_EVENT_NUMBER event) noexcept {
  switch (event) {
    NAME_CASE(DAT_DTO_COMPLETION_EVENT);
    NAME_CASE(DAT_RMR_BIND_COMPLETION_EVENT);
    NAME_CASE(DAT_CONNECTION_REQUEST_EVENT);
    NAME_CASE(DAT_CONNECTION_EVENT_ESTABLISHED);
    NAME_CASE(DAT_CONNECTION_EVENT_PEER_REJECTED);
    NAME_CASE(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
    NAME_CASE(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
    NAME_CASE(DAT_CONNECTION_EVENT_DISCONNECTED);
    NAME_CASE(DAT_CONNECTION_EVENT_BROKEN);
    NAME_CASE(DAT_CONNECTION_EVENT_TIMED_OUT);
    NAME_CASE(DAT_CONNECTION_EVENT_UNREACHABLE);
    NAME_CASE(DAT_ASYNC_ERROR_EVD_OVERFLOW);
    NAME_CASE(DAT_ASYNC_ERROR_IA_CATASTROPHIC);
    NAME_CASE(DAT_ASYNC_ERROR_EP_BROKEN);
    NAME_CASE(DAT_ASYNC_ERROR_TIMED_OUT);
    NAME_CASE(DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR);
    NAME_CASE(DAT_SOFTWARE_EVENT);
    default: return "an unknown event";
  }
}

const char* name_of(DAT_DTO_COMPLETION_STATUS status) noexcept {
  switch (status) {
    NAME_CASE(DAT_DTO_SUCCESS);
    NAME_CASE(DAT_DTO_ERR_FLUSHED);
    NAME_CASE(DAT_DTO_ERR_LOCAL_LENGTH);
    NAME_CASE(DAT_DTO_ERR_LOCAL_EP);
    NAME_CASE(DAT_DTO_ERR_LOCAL_PROTECTION);
    NAME_CASE(DAT_DTO_ERR_BAD_RESPONSE);
    NAME_CASE(DAT_DTO_ERR_REMOTE_ACCESS);
    NAME_CASE(DAT_DTO_ERR_REMOTE_RESPONDER);
    NAME_CASE(DAT_DTO_ERR_TRANSPORT);
    NAME_CASE(DAT_DTO_ERR_RECEIVER_NOT_READY);
    NAME_CASE(DAT_DTO_ERR_PARTIAL_PACKET);
    NAME_CASE(DAT_RMR_OPERATION_FAILED);
    default: return "an unknown status";
  }
}

}  // namespace dapltest
