// The ways to copy a payload into shared memory and out again, and which of them a message takes.
#pragma once

#include <algorithm>
#include <bit>

#include "provider/memory/chooser.hpp"
#include "provider/memory/copy.hpp"

namespace shm {

struct Way {
  memory::Copy in;
  memory::Copy out;
  /// Keeps to as little of the pool as it can, which leaves more cache to the programs' buffers.
  /// Going round all of it lets a line leave the reader's cache before it is written again.
  bool is_compact = false;
};

/// Which is fastest depends on the processor, on how far apart the two cores are, on the size, and
/// on what the programs do with the bytes. A record names its way by its place here.
inline constexpr std::array<Way, 5> kWays{{
    {memory::copy_long, memory::copy_long},
    {memory::copy_by_libc, memory::copy_by_libc},
    {memory::copy_by_string, memory::copy_by_string},
    {memory::copy_by_string, memory::copy_by_string, true},
    {memory::copy_streaming, memory::copy_long},
}};
static_assert(kWays.size() <= memory::Chooser::kMostWays);

/// One chooser for each class of sizes. Each class ends at four times the length of the last.
class Ways {
 public:
  /// Below this a copy is a few instructions, however it is made.
  static constexpr uint32_t kShortestChosen = 1024;

  /// Each class starts as `chooser`.
  explicit Ways(const memory::Chooser& chooser) noexcept
      : classes_{chooser, chooser, chooser, chooser, chooser, chooser} {}

  /// For a part of a message of that length.
  uint16_t choose(uint32_t length) noexcept {
    return length < kShortestChosen ? 0 : class_of(length).way();
  }
  /// All of such a message has been written.
  void moved(uint32_t length) noexcept {
    if (length >= kShortestChosen) class_of(length).moved(length);
  }

 private:
  memory::Chooser& class_of(uint32_t length) noexcept {
    const size_t index = (std::bit_width(length / kShortestChosen) - 1) / 2;
    return classes_[std::min(index, classes_.size() - 1)];
  }

  std::array<memory::Chooser, 6> classes_;
};

}  // namespace shm
