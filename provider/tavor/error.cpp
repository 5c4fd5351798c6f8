#include "provider/tavor/error.hpp"

#include "dat/log.hpp"

namespace tavor {

void fail(const char* what, int code) {
  errno = code;
  dat::log(dat::Log::kError, "%s: %m", what);
  throw Error(code);
}

}  // namespace tavor
