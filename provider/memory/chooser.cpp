#include "provider/memory/chooser.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace memory {

void Chooser::end_lap(base::Time now) noexcept {
  const int64_t bytes = lap_ - std::exchange(left_, lap_);
  const base::Duration time = now - std::exchange(lap_began_, now);
  const float cost = static_cast<float>(time.count()) / static_cast<float>(bytes);
  if (laps_++ < settling_) {
    costs_.fill(std::numeric_limits<float>::infinity());
  } else {
    reviewing_ ? judge(cost) : watch(cost);
  }
}

// One lap of a turn may have been interrupted, so the slowest does not count.
void Chooser::judge(float cost) noexcept {
  costs_.back() = cost;
  std::ranges::sort(costs_);
  const unsigned timed = laps_ - settling_;
  const bool is_hopeless = way_ > 0 && timed > 1 && costs_[0] > plain_cost_ * kDrift;
  if (!is_hopeless && timed < kTimedLaps) return;

  const float mean = is_hopeless ? costs_[0] : (costs_[0] + costs_[1] + costs_[2]) / 3;
  float& score = scores_[way_];
  if (way_ == 0) {
    plain_cost_ = mean;
    score = std::min(1 / kMargin, 1 - (costs_[2] - costs_[0]) / 2 / mean);
    if (costs_[2] >= costs_[0] * kUneven) return begin_term(0, true);
  } else {
    const float latest = mean / plain_cost_;
    score = has_drifted(score, latest) ? latest : (score + latest) / 2;
  }
  way_ + 1 < ways_ ? begin_turn(way_ + 1) : elect();
}

void Chooser::elect() noexcept {
  const auto* best = std::min_element(scores_.data(), scores_.data() + ways_);
  begin_term(best - scores_.data(), scores_[incumbent_] > *best * kUpset);
}

void Chooser::begin_term(unsigned way, bool upset) noexcept {
  incumbent_ = way;
  term_ = std::clamp(upset ? 0 : 4U * term_, kShortestTerm, kLongestTerm);
  reviewing_ = false;
  begin_turn(way);
}

void Chooser::watch(float cost) noexcept {
  const bool is_odd = has_drifted(way_ == 0 ? plain_cost_ : plain_cost_ * scores_[way_], cost);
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
