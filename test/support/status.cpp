#include "test/support/status.hpp"

#include "test/support/catch.hpp"

namespace test {
namespace {

std::string describe(DAT_RETURN result) {
  const char* type = "";
  const char* subtype = "";
  if (dat_strerror(result, &type, &subtype) != DAT_SUCCESS) return std::to_string(result);
  const bool lacks_class = result != DAT_SUCCESS && !(result & DAT_CLASS_ERROR);
  return std::string(type) + (*subtype ? "/" : "") + subtype + (lacks_class ? " (no class)" : "");
}

}  // namespace

void must(DAT_RETURN result, Where where) {
  if (result != DAT_SUCCESS) fail("the call returned " + describe(result), where);
}

bool is_error(DAT_RETURN result, unsigned type, unsigned subtype) {
  return (result & ~DAT_SUBTYPE_MASK) == (DAT_CLASS_ERROR | type) &&
         (subtype == kAnySubtype || DAT_GET_SUBTYPE(result) == subtype);
}

void check_error(DAT_RETURN result, unsigned type, unsigned subtype, Where where) {
  if (is_error(result, type, subtype)) {
    SUCCEED();
    return;
  }
  const DAT_RETURN wanted = DAT_CLASS_ERROR | type | (subtype == kAnySubtype ? 0 : subtype);
  FAIL_CHECK(where.file << ":" << where.line << ": the call returned " << describe(result)
                        << ", not " << describe(wanted));
}

void check_bad_argument(DAT_RETURN result, unsigned position, Where where) {
  check_error(result, DAT_INVALID_PARAMETER, DAT_INVALID_ARG1 + position - 1, where);
}

}  // namespace test
