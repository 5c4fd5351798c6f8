#include "dapltest/pattern.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstring>

#include "dapltest/buffer.hpp"

namespace dapltest {

uint64_t scramble(uint64_t value) noexcept {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  value = (value + 1) * kGoldenRatio;
  value = (value ^ value >> 32) * kGoldenRatio;
  return value ^ value >> 29;
}

Pattern Pattern::positional(uint32_t connection, uint32_t operation, uint32_t iteration) noexcept {
  return {scramble(scramble(uint64_t{connection} << 32 | operation) + iteration), true};
}

Pattern Pattern::uniform(uint32_t iteration) noexcept { return {(iteration + 1) % 256, false}; }

void Pattern::generate(uint64_t offset, std::span<std::byte> out) const noexcept {
  if (!positional_) {
    std::memset(out.data(), static_cast<int>(seed_), out.size());
    return;
  }
  constexpr size_t kWord = sizeof(uint64_t);
  for (size_t done = 0; done < out.size();) {
    const uint64_t word = htole64(scramble(seed_ + (offset + done) / kWord));
    const size_t skipped = (offset + done) % kWord;
    const size_t count = std::min(kWord - skipped, out.size() - done);
    if (count == kWord) {
      std::memcpy(&out[done], &word, kWord);  // A constant size makes this one store.
    } else {
      std::memcpy(&out[done], reinterpret_cast<const std::byte*>(&word) + skipped, count);
    }
    done += count;
  }
}

void Pattern::fill(std::span<const DAT_LMR_TRIPLET> segments) const noexcept {
  uint64_t offset = 0;
  for (const DAT_LMR_TRIPLET& segment : segments) {
    generate(offset, Buffer::bytes_of(segment));
    offset += segment.segment_length;
  }
}

std::string Pattern::mismatch(std::span<const DAT_LMR_TRIPLET> segments, uint64_t length) const {
  std::array<std::byte, 4096> expected;
  uint64_t offset = 0;
  for (const DAT_LMR_TRIPLET& segment : segments) {
    for (auto rest = Buffer::bytes_of(segment); !rest.empty() && offset < length;) {
      const auto count = std::min<uint64_t>({rest.size(), expected.size(), length - offset});
      generate(offset, {expected.data(), count});
      if (std::memcmp(rest.data(), expected.data(), count) != 0) {
        const auto [found, wanted] = std::mismatch(rest.begin(), rest.end(), expected.begin());
        return text("byte %" PRIu64 " is 0x%02x, not 0x%02x", offset + (found - rest.begin()),
                    static_cast<unsigned>(*found), static_cast<unsigned>(*wanted));
      }
      rest = rest.subspan(count);
      offset += count;
    }
  }
  return {};
}

}  // namespace dapltest
