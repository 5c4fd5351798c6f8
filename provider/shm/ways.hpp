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

/// How a message has gone.
enum class Company : uint8_t {
  kAlone,  // With none of its link's before it or behind it.
  kStream,
  kBatch,  // In a stream, and at the same time as the next.
};

/// One chooser for each class of sizes, which ends at four times the length of the last; and those
/// once for streams and once for lone messages, since the two want different ways.
class Ways {
 public:
  /// Below this a copy is a few instructions, however it is made.
  static constexpr uint32_t kShortestChosen = 1024;
  /// Below this it takes less time than pinning a page,
  static constexpr uint32_t kShortestLent = 4 << 10;
  /// and below this less than a system call that no other message shares.
  static constexpr uint32_t kShortestLentAlone = 16 << 10;

  /// `lap` and `settling` are as for a Chooser, in a stream. `lends` is as Settings::pull.
  Ways(uint32_t lap, unsigned settling, std::optional<bool> lends) noexcept
      : lone_(make_classes(kLoneLap, 1, kShortestLentAlone, !lends)),
        streamed_(make_classes(lap, settling, kShortestLent, !lends)),
        always_lends_(lends == true) {}

  /// Whether to try a loan for a message of that length.
  bool lends(uint32_t length) noexcept {
    return length >= kShortestLent && (always_lends_ || kWays[class_of(length).way()].lends);
  }
  /// For a part of a message of that length.
  uint16_t choose(uint32_t length) noexcept {
    return length < kShortestChosen ? 0 : class_of(length).way();
  }
  /// All of such a message has gone.
  void moved(uint32_t length, Company company) noexcept {
    if (length < kShortestChosen) return;
    company == Company::kBatch ? class_of(length).count(length) : class_of(length).moved(length);
    exceptions_ = (company != Company::kAlone) == streams_ ? 0 : exceptions_ + 1;
    if (exceptions_ < kMostExceptions) return;
    streams_ = !streams_;
    exceptions_ = 0;
  }
  static bool are_alike(uint32_t one, uint32_t other) noexcept {
    return index_of(one) == index_of(other);
  }

 private:
  using Classes = std::array<memory::Chooser, 6>;

  /// No queue evens out the times of lone messages, or carries one way's cost into the next.
  static constexpr uint32_t kLoneLap = 64 << 10;
  static constexpr uint8_t kMostExceptions = 8;

  static Classes make_classes(uint32_t lap, unsigned settling, uint32_t shortest_lent,
                              bool tries_loans) noexcept {
    const auto make = [&](size_t index) {
      const bool lends = tries_loans && index >= index_of(shortest_lent);
      return memory::Chooser(kWays.size() - !lends, lap, settling);
    };
    return {make(0), make(1), make(2), make(3), make(4), make(5)};
  }
  static size_t index_of(uint32_t length) noexcept {
    const size_t index = (std::bit_width(length / kShortestChosen | 1) - 1) / 2;
    return std::min(index, std::tuple_size_v<Classes> - 1);
  }
  memory::Chooser& class_of(uint32_t length) noexcept {
    return (streams_ ? streamed_ : lone_)[index_of(length)];
  }

  Classes lone_;
  Classes streamed_;
  bool always_lends_;
  bool streams_ = false;
  uint8_t exceptions_ = 0;  // To that, in a row.
};

}  // namespace shm
