#include "bench/driver/payload.hpp"

#include "bench/driver/failure.hpp"

// A sanitizer's runtime is not ready when the loader picks a clone.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define BENCH_WIDEST_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define BENCH_WIDEST_VECTORS
#endif

namespace bench {
namespace {

constexpr uint64_t kStep = 0x9e3779b97f4a7c15;

uint64_t first_word(uint64_t seed) { return (seed + 1) * 0xd1342543de82ef95; }

BENCH_WIDEST_VECTORS void write_words(std::byte* to, size_t count, uint64_t word) {
  for (size_t i = 0; i < count; ++i, word += kStep) std::memcpy(to + 8 * i, &word, 8);
}

BENCH_WIDEST_VECTORS bool has_words(const std::byte* from, size_t count, uint64_t word) {
  uint64_t wrong = 0;
  for (size_t i = 0; i < count; ++i, word += kStep) {
    uint64_t found = 0;
    std::memcpy(&found, from + 8 * i, 8);
    wrong |= found ^ word;
  }
  return wrong == 0;
}

}  // namespace

void fill(Bytes bytes, uint64_t seed) {
  const size_t words = bytes.size() / 8;
  const uint64_t last = first_word(seed) + words * kStep;
  write_words(bytes.data(), words, first_word(seed));
  std::memcpy(bytes.data() + 8 * words, &last, bytes.size() % 8);
}

bool holds(Bytes bytes, uint64_t seed) {
  const size_t words = bytes.size() / 8;
  const uint64_t last = first_word(seed) + words * kStep;
  return has_words(bytes.data(), words, first_word(seed)) &&
         std::memcmp(bytes.data() + 8 * words, &last, bytes.size() % 8) == 0;
}

bool has_tail(Bytes bytes, uint64_t seed) {
  return has_stamp(bytes, first_word(seed) + (bytes.size() / 8 - 1) * kStep);
}

void verify(Bytes bytes, uint64_t seed) {
  require(holds(bytes, seed), "a payload arrived damaged");
}

}  // namespace bench
