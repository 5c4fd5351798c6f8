#include "provider/memory/chooser.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace memory {

void Chooser::end_lap(base::Time now) noexcept {
  const int64_t bytes = lap_ - std::exchange(left_, lap_);
  const base::Duration time = now - std::exchange(lap_began_, now);
  const float cost = static_cast<float>(time.count()) / static_cast<float>(bytes);
  if (unsettled_ > 0) {
    unsettled_ -= std::min<int64_t>(unsettled_, bytes / lap_);
    return settle(cost);
  }
  ++laps_;
  reviewing_ ? judge(cost) : watch(cost);
}

// It takes two laps to give a way up, since one may have been interrupted.
void Chooser::settle(float cost) noexcept {
  if (!reviewing_ || way_ == 0 || cost <= plain_cost_ * kMostUnsettled || ++odd_laps_ < 2) return;
  scores_[way_] = kMostUnsettled;
  next_turn();
}

// The slowest lap of a turn may have been interrupted, and the fastest may have caught up on that.
void Chooser::judge(float cost) noexcept {
  costs_.back() = cost;
  std::ranges::sort(costs_);
  const bool is_hopeless = way_ > 0 && laps_ > 1 && costs_[0] > plain_cost_ * kDrift;
  if (!is_hopeless && laps_ < kTimedLaps) return;

  const float mean = is_hopeless ? costs_[0] : (costs_[1] + costs_[2]) / 2;
  float& score = scores_[way_];
  if (way_ == 0) {
    plain_cost_ = mean;
    score = 1 / kMargin;
    if (costs_[2] >= costs_[0] * kUneven) return begin_term(0, kShortestTerm);
  } else {
    const float latest = mean / plain_cost_;
    score = has_drifted(score, latest) ? latest : (score + latest) / 2;
  }
  next_turn();
}

void Chooser::next_turn() noexcept {
  if (way_ + 1 < ways_) return begin_turn(way_ + 1);
  const auto* best = std::min_element(scores_.data(), scores_.data() + ways_);
  // The first term is short, since the first review finds pages and caches cold.
  begin_term(best - scores_.data(), std::clamp(kGrowth * term_, kShortestTerm, kLongestTerm));
}

void Chooser::begin_term(unsigned way, unsigned laps) noexcept {
  term_ = laps;
  reviewing_ = false;
  begin_turn(way);
}

void Chooser::watch(float cost) noexcept {
  const bool is_odd = has_drifted(way_ == 0 ? plain_cost_ : plain_cost_ * scores_[way_], cost);
  odd_laps_ = is_odd ? std::min<unsigned>(odd_laps_ + 1, kOddLapsAllowed) : 0;
  if (odd_laps_ == kOddLapsAllowed && laps_ >= kShortestTerm) term_ = kShortestTerm;
  if (laps_ < term_) return;
  reviewing_ = true;
  begin_turn(0);
}

void Chooser::begin_turn(unsigned way) noexcept {
  way_ = way;
  laps_ = odd_laps_ = 0;
  unsettled_ = settling_;
  costs_.fill(std::numeric_limits<float>::infinity());
}

}  // namespace memory
