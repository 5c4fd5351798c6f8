// Picks the fastest way to move bytes, by timing live traffic.
#pragma once

#include <array>
#include <cstdint>

#include "base/clock.hpp"

namespace memory {

/// What is timed is a *lap*: the wall time in which so many bytes go. So a way is charged for all
/// that it costs the peer, and the programs that use the bytes, and no constant need stand for
/// that.
///
/// A *review* gives each way a few laps, and averages them with earlier reviews. Way 0, the plain
/// one, wins unless another is faster by more than chance; traffic too uneven to time stays with
/// it. The winner's *term* grows with each review, and ends early if its laps change, as when the
/// scheduler moves a process.
class Chooser {
 public:
  static constexpr unsigned kMostWays = 6;
  static constexpr unsigned kTimedLaps = 4;
  static constexpr unsigned kShortestTerm = 64;
  static constexpr unsigned kLongestTerm = 4096;

  /// The first `settling` laps of a turn still pay for the way before, and are not timed.
  Chooser(unsigned ways, uint32_t lap, unsigned settling = 1) noexcept
      : left_(lap), lap_(lap), ways_(ways), settling_(settling) {
    begin_turn(0);
  }

  unsigned way() const noexcept { return way_; }
  /// A message has gone. `now()` is called only at the end of a lap.
  template <class Now = decltype(&base::Clock::now)>
  void moved(uint64_t bytes, Now now = &base::Clock::now) noexcept {
    if ((left_ -= static_cast<int64_t>(bytes)) <= 0) [[unlikely]]
      end_lap(now());
  }
  /// The same for one that has gone together with the next, so that no lap may end between them.
  void count(uint64_t bytes) noexcept { left_ -= static_cast<int64_t>(bytes); }

 private:
  static constexpr unsigned kGrowth = 16;
  static constexpr unsigned kOddLapsAllowed = 6;
  static constexpr float kMargin = 1.03F;     // The least by which a way must beat the plain one.
  static constexpr float kDrift = 1.3F;       // Beyond which a cost has changed.
  static constexpr float kUneven = 1.5F;      // Plain laps that differ by more end the review.
  static constexpr float kMostUnsettled = 2;  // All that the way before can be blamed for.

  static bool has_drifted(float from, float to) noexcept {
    return to > from * kDrift || to * kDrift < from;
  }
  void end_lap(base::Time now) noexcept;
  void settle(float cost) noexcept;
  void judge(float cost) noexcept;
  void next_turn() noexcept;
  void begin_term(unsigned way, unsigned laps) noexcept;
  void watch(float cost) noexcept;
  void begin_turn(unsigned way) noexcept;

  int64_t left_;  // Of this lap.
  uint32_t lap_;
  uint8_t ways_;
  uint8_t settling_;
  uint8_t way_ = 0;
  uint8_t unsettled_ = 0;  // Laps of this turn.
  bool reviewing_ = true;
  uint8_t odd_laps_ = 0;  // In a row.
  uint16_t laps_ = 0;     // Timed in this turn.
  uint16_t term_ = 0;
  // Costs are in nanoseconds for a byte.
  float plain_cost_ = 0;                   // In the latest review.
  std::array<float, kMostWays> scores_{};  // Costs over the plain one; for itself, what beats it.
  std::array<float, kTimedLaps> costs_{};  // Of this turn, in rising order.
  base::Time lap_began_;
};

}  // namespace memory
