// The data of a validated transfer.
#pragma once

#include <dat/udat.h>

#include <cstdint>
#include <span>
#include <string>

namespace dapltest {

/// Spreads every bit of `value` over the result.
uint64_t scramble(uint64_t value) noexcept;

class Pattern {
 public:
  /// Each byte depends on its offset and on all three arguments, so a byte that is stale, shifted,
  /// or meant for another transfer shows.
  static Pattern positional(uint32_t connection, uint32_t operation, uint32_t iteration) noexcept;

  /// All bytes alike, which is what OpenFabrics dapltest sends and expects.
  static Pattern uniform(uint32_t iteration) noexcept;

  void fill(std::span<const DAT_LMR_TRIPLET> segments) const noexcept;

  /// Describes the first wrong byte among the first `length`. Empty if there is none.
  std::string mismatch(std::span<const DAT_LMR_TRIPLET> segments, uint64_t length) const;

 private:
  Pattern(uint64_t seed, bool positional) noexcept : seed_(seed), positional_(positional) {}

  /// Writes the bytes that belong at `offset` of the transfer and after.
  void generate(uint64_t offset, std::span<std::byte> out) const noexcept;

  uint64_t seed_;
  bool positional_;
};

}  // namespace dapltest
