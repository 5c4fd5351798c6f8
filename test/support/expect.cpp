#include "test/support/expect.hpp"

#include <stdexcept>

namespace test {

void fail(const std::string& what, Where where) {
  throw std::runtime_error(std::string(where.file) + ":" + std::to_string(where.line) + ": " +
                           what);
}

}  // namespace test
