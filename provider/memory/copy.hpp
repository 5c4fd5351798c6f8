// Copies into memory that a program may be spinning on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace memory {

/// How much of the end of a message lands last.
inline constexpr size_t kTail = 8;

/// At most `most` of the `rest` of a message, such that the last part holds the whole tail.
constexpr uint32_t next_part(uint32_t rest, uint32_t most) noexcept {
  if (rest <= most) return rest;
  return rest - most >= kTail ? most : most - kTail;
}

/// Any way to copy more than a cache line. Later stores are seen after its own.
using Copy = void (*)(std::byte* to, const std::byte* from, size_t length) noexcept;

/// A vector loop, as fast at one distance between source and destination as at another. memcpy can
/// be several times slower at some, which malloc happens to favour.
void copy_long(std::byte* to, const std::byte* from, size_t length) noexcept;
/// The same, with stores that bypass the cache: for a reader whose cache is far from ours.
void copy_streaming(std::byte* to, const std::byte* from, size_t length) noexcept;
/// The processor's own instruction, which need not read a line that it is going to overwrite.
void copy_by_string(std::byte* to, const std::byte* from, size_t length) noexcept;
/// memcpy, which may know of wider vectors than ours.
void copy_by_libc(std::byte* to, const std::byte* from, size_t length) noexcept;

/// Bytes, and the way to copy them.
struct Source : std::span<const std::byte> {
  using span::span;
  Source(span bytes, Copy copy = copy_long) noexcept : span(bytes), way(copy) {}

  Copy way = copy_long;
};

namespace detail {

template <size_t kPart>
[[gnu::always_inline]] inline void copy_ends(std::byte* to, const std::byte* from,
                                             size_t length) noexcept {
  std::memcpy(to, from, kPart);
  std::memcpy(to + length - kPart, from + length - kPart, kPart);
}

/// If a word is left of `length`, and `to` is aligned for it.
template <class Word>
[[gnu::always_inline]] inline bool store_word(std::byte*& to, const std::byte*& from,
                                              size_t& length) noexcept {
  if (length < sizeof(Word) || reinterpret_cast<uintptr_t>(to) % sizeof(Word) != 0) return false;
  Word word;
  std::memcpy(&word, from, sizeof word);
  __atomic_store_n(reinterpret_cast<Word*>(to), word, __ATOMIC_RELEASE);
  to += sizeof word;
  from += sizeof word;
  length -= sizeof word;
  return true;
}

}  // namespace detail

/// At most 64 bytes. May store some twice, and in any order.
[[gnu::always_inline]] inline void copy_short(std::byte* to, const std::byte* from,
                                              size_t length) noexcept {
  if (length - 8 <= 8) [[likely]]
    return detail::copy_ends<8>(to, from, length);
  if (length > 32) return detail::copy_ends<32>(to, from, length);
  if (length > 16) return detail::copy_ends<16>(to, from, length);
  if (length >= 4) return detail::copy_ends<4>(to, from, length);
  if (length >= 2) return detail::copy_ends<2>(to, from, length);
  if (length == 1) *to = *from;
}

/// The same for any length.
inline void copy(std::byte* to, const std::byte* from, size_t length,
                 Copy way = copy_long) noexcept {
  length <= 64 ? copy_short(to, from, length) : way(to, from, length);
}

/// At most kTail bytes. Stores each once, after all earlier stores, in rising order, with aligned
/// words whole.
inline void copy_tail(std::byte* to, const std::byte* from, size_t length) noexcept {
  using detail::store_word;
  if (store_word<uint64_t>(to, from, length)) [[likely]]
    return;
  while (store_word<uint32_t>(to, from, length) || store_word<uint16_t>(to, from, length) ||
         store_word<uint8_t>(to, from, length)) {
  }
}

/// Copies the end of a message: the last kTail bytes land as by copy_tail().
inline void copy_last(std::byte* to, const std::byte* from, size_t length,
                      Copy way = copy_long) noexcept {
  if (length <= kTail) return copy_tail(to, from, length);
  const size_t body = length - kTail;
  copy(to, from, body, way);
  copy_tail(to + body, from + body, kTail);
}

}  // namespace memory
