// The ways to copy a payload into shared memory and out again, and which of them a message takes.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "provider/memory/chooser.hpp"
#include "provider/memory/copy.hpp"

namespace shm {

struct Way {
  memory::Copy in;
  memory::Copy out;
  /// Keeps to as little of the pool as it can, which leaves more cache to the programs' buffers.
  /// Going round all of it lets a line leave the reader's cache before it is written again.
  bool is_compact = false;
  /// A loan is tried first.
  bool lends = false;
};

/// Which is fastest depends on the processor, on how far apart the two cores are, on the size, and
/// on what the programs do with the bytes. A record names its way by its place here.
inline constexpr std::array<Way, 6> kWays{{
    {memory::copy_long, memory::copy_long},
    {memory::copy_by_libc, memory::copy_by_libc},
    {memory::copy_by_string, memory::copy_by_string},
    {.in = memory::copy_by_string, .out = memory::copy_by_string, .is_compact = true},
    {memory::copy_streaming, memory::copy_long},
    {.in = memory::copy_long, .out = memory::copy_long, .lends = true},
}};
static_assert(kWays.size() <= memory::Chooser::kMostWays);

/// One chooser for each class of sizes. Each class ends at four times the length of the last.
class Ways {
 public:
  /// Below this a copy is a few instructions, however it is made.
  static constexpr uint32_t kShortestChosen = 1024;
  /// And below this it takes less time than any system call.
  static constexpr uint32_t kShortestLent = 16 << 10;

  /// As for a Chooser. `lends` is as Settings::pull.
  Ways(uint32_t lap, unsigned settling, std::optional<bool> lends) noexcept
      : Ways({kWays.size() - 1, lap, settling},
             {unsigned{kWays.size()} - lends.has_value(), lap, settling}, lends == true) {}

  /// Whether to try a loan for a message of that length.
  bool lends(uint32_t length) noexcept {
    return length >= kShortestLent && (always_lends_ || kWays[class_of(length).way()].lends);
  }
  /// For a part of a message of that length.
  uint16_t choose(uint32_t length) noexcept {
    return length < kShortestChosen ? 0 : class_of(length).way();
  }
  /// All of such a message has been written.
  void moved(uint32_t length) noexcept {
    if (length >= kShortestChosen) class_of(length).moved(length);
  }

 private:
  Ways(const memory::Chooser& small, const memory::Chooser& large, bool always_lends) noexcept
      : classes_{small, small, large, large, large, large}, always_lends_(always_lends) {}

  memory::Chooser& class_of(uint32_t length) noexcept {
    const size_t index = (std::bit_width(length / kShortestChosen) - 1) / 2;
    return classes_[std::min(index, classes_.size() - 1)];
  }

  std::array<memory::Chooser, 6> classes_;
  bool always_lends_;
};

}  // namespace shm
