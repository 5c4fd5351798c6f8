#include "provider/memory/chooser.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace memory {

void Chooser::end_lap(base::Time now) noexcept {
  const int64_t bytes = lap_ - std::exchange(left_, lap_);
  const base::Duration time = now - std::exchange(lap_began_, now);
  const float cost = static_cast<float>(time.count()) / static_cast<float>(bytes);
  if (laps_++ == 0) {  // It still paid for the way before.
    costs_.fill(std::numeric_limits<float>::infinity());
  } else {
    reviewing_ ? judge(cost) : watch(cost);
  }
}

// One lap of a turn may have been interrupted, so the slowest does not count.
void Chooser::judge(float cost) noexcept {
  costs_.back() = cost;
  std::ranges::sort(costs_);
  const unsigned timed = laps_ - 1;
  const bool is_hopeless = way_ > 0 && timed > 1 && costs_[0] > cost_to_beat_ * kDrift;
  if (!is_hopeless && timed < kTimedLaps) return;

  const float mean = (costs_[0] + costs_[1] + costs_[2]) / 3;
  if (way_ == 0) cost_to_beat_ = std::min(mean / kMargin, mean - (costs_[2] - costs_[0]) / 2);
  if (way_ == 0 || mean < std::min(cost_to_beat_, winners_cost_)) {
    winner_ = way_;
    winners_cost_ = mean;
  }
  const bool is_timeable = way_ > 0 || costs_[2] < costs_[0] * kUneven;
  if (way_ + 1 < ways_ && is_timeable) return begin_turn(way_ + 1);

  const unsigned longer = std::exchange(incumbent_, winner_) == winner_ ? 4 * term_ : 0;
  term_ = std::clamp(longer, kShortestTerm, kLongestTerm);
  reviewing_ = false;
  begin_turn(winner_);
}

void Chooser::watch(float cost) noexcept {
  const bool is_odd = cost > winners_cost_ * kDrift || cost * kDrift < winners_cost_;
  odd_laps_ = is_odd ? std::min<unsigned>(odd_laps_ + 1, kOddLapsAllowed) : 0;
  if (laps_ < (odd_laps_ < kOddLapsAllowed ? term_ : kShortestTerm)) return;
  reviewing_ = true;
  begin_turn(0);
}

void Chooser::begin_turn(unsigned way) noexcept {
  way_ = way;
  laps_ = odd_laps_ = 0;
}

}  // namespace memory
