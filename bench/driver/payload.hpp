// What messages hold, and how it is checked.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace bench {

using Bytes = std::span<std::byte>;

/// Writes a pattern in which every word depends on its place and on `seed`.
void fill(Bytes bytes, uint64_t seed);

/// Reads every byte, and says whether they are what `fill` wrote.
bool holds(Bytes bytes, uint64_t seed);

/// The same for the last of a whole number of words.
bool has_tail(Bytes bytes, uint64_t seed);

/// Throws unless `holds`.
void verify(Bytes bytes, uint64_t seed);

/// A ping-pong numbers each message in its last word, or its last byte if it has no word.
inline size_t stamp_size(Bytes message) { return message.size() >= 8 ? 8 : 1; }

inline void stamp(Bytes message, uint64_t number) {
  if (stamp_size(message) == 8) {
    std::memcpy(message.last(8).data(), &number, 8);
  } else {
    message.back() = static_cast<std::byte>(number);
  }
}

inline bool has_stamp(Bytes message, uint64_t number) {
  if (stamp_size(message) == 8) return std::memcmp(message.last(8).data(), &number, 8) == 0;
  return message.back() == static_cast<std::byte>(number);
}

}  // namespace bench
