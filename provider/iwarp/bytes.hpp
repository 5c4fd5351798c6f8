// Integers as the wire has them: big-endian, and at any alignment.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

namespace iwarp {

using Bytes = std::span<const std::byte>;

template <class Word>
Word to_or_from_wire(Word word) noexcept {
  if (std::endian::native == std::endian::big) return word;
  return static_cast<Word>(__builtin_bswap64(word) >> (64 - 8 * sizeof word));
}

template <class Word>
Word load(const std::byte* from) noexcept {
  Word word;
  std::memcpy(&word, from, sizeof word);
  return to_or_from_wire(word);
}

template <class Word>
void store(std::byte* to, std::type_identity_t<Word> word) noexcept {
  word = to_or_from_wire(word);
  std::memcpy(to, &word, sizeof word);
}

}  // namespace iwarp
