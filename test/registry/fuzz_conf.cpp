// libFuzzer target for the dat.conf parser. In a clang build: test/registry/fuzz_conf [CORPUS]
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "test/registry/conf_properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (const char* property = test::broken_property({reinterpret_cast<const char*>(data), size})) {
    std::fprintf(stderr, "broken: %s\n", property);
    std::abort();
  }
  return 0;
}
