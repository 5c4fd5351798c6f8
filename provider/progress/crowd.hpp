// Whether a lane's peers outnumber the host's cores so far that a yield is long however it is used.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/clock.hpp"

namespace progress {

/// Counts the peers on this host that have sent something in this period, or in the last.
class Crowd {
 public:
  /// So many short turns take as long as the time slice of a neighbour that gives none back.
  static constexpr uint32_t kPeersOfACore = 8;
  static constexpr base::Duration kPeriod = std::chrono::milliseconds(200);

  explicit Crowd(uint32_t cores) noexcept : least_(std::max(cores, 1U) * kPeersOfACore) {}

  /// Each peer keeps its own `heard_in`, which starts as 0.
  void heard(uint32_t& heard_in) noexcept { count_ += std::exchange(heard_in, period_) != period_; }
  bool is_there(base::Time now) noexcept {
    if (now - period_began_ >= kPeriod) {
      last_count_ = now - period_began_ < 2 * kPeriod ? count_ : 0;
      count_ = 0;
      ++period_;
      period_began_ = now;
    }
    return std::max(count_, last_count_) >= least_;
  }

 private:
  uint32_t least_;
  uint32_t period_ = 1;
  uint32_t count_ = 0;
  uint32_t last_count_ = 0;
  base::Time period_began_;
};

}  // namespace progress
