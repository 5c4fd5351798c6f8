#include "dat/log.hpp"

#include <pthread.h>
#include <syslog.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace dat {
namespace {

constexpr unsigned kToStdout = 1;
constexpr unsigned kToSyslog = 2;

unsigned mask_from_environment(const char* name, unsigned fallback) {
  const char* text = secure_getenv(name);
  return text ? static_cast<unsigned>(std::strtoul(text, nullptr, 0)) : fallback;
}

}  // namespace

void log(Log kind, const char* format, ...) noexcept {
  static const unsigned kinds = mask_from_environment("DAT_DBG_TYPE", 0);
  static const unsigned destinations = mask_from_environment("DAT_DBG_DEST", kToStdout);
  if (!(kinds & static_cast<unsigned>(kind))) return;

  const int saved_errno = errno;
  char line[1024];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);

  // Output is a cancellation point, and our callers hold locks.
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  if (destinations & kToStdout) {
    std::printf("udapl: %s\n", line);
    std::fflush(stdout);
  }
  if (destinations & kToSyslog) syslog(LOG_USER | LOG_NOTICE, "udapl: %s", line);
  pthread_setcancelstate(cancel_state, nullptr);
  errno = saved_errno;
}

}  // namespace dat
