// Whether a channel carries a stream, or lone messages that are answered. The two want opposite
// things of the caches. Nothing here affects what is delivered, only when lines move.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/clock.hpp"

namespace shm {

/// `written` is the count of the ring that we write. Bare acknowledgements take no part.
class Rhythm {
 public:
  /// A reader on the writer's heels takes each slot away before it is written, and then both wait
  /// for every line. Without this pause streams of 64 B to 1 KiB lose 10 to 40%.
  static constexpr base::Duration kHeadStart = std::chrono::microseconds(1);
  static constexpr uint32_t kRoundsOfAStream = 8;
  static constexpr uint32_t kLullOfAPause = 64;
  static constexpr unsigned kLooks = 32;

  /// Whether we have written several records since we last read one.
  bool is_streaming(uint32_t written) const noexcept { return written - written_at_read_ > 2; }
  bool awaits_answer(uint32_t written) const noexcept { return written != written_at_read_; }
  /// Whether the next record to come is probably alone.
  bool expects_lone(uint32_t written) const noexcept { return lull_ > 0 && awaits_answer(written); }
  /// How often a poll that awaits an answer looks for it.
  unsigned looks_for_answer() const noexcept { return lull_ <= kLullOfAPause ? kLooks : 0; }

  void wrote_ack() noexcept { ++written_at_read_; }
  void found_nothing() noexcept { ++lull_; }
  /// A round has read records. True if that was all of a stream so far.
  bool read(uint32_t written, bool caught_up) noexcept {
    const bool answered = std::exchange(written_at_read_, written) != written;
    const bool paused = std::exchange(lull_, 0) > kLullOfAPause;
    streak_ = paused ? 0 : answered ? streak_ / 2 : std::min(streak_ + 1, 2 * kRoundsOfAStream);
    return caught_up && streak_ >= kRoundsOfAStream;
  }

  void give_head_start(base::Time now) noexcept { resume_at_ = now + kHeadStart; }
  void end_head_start() noexcept { resume_at_ = {}; }
  bool gives_head_start() noexcept {
    if (resume_at_ == base::Time{}) [[likely]]
      return false;
    if (base::Clock::now() >= resume_at_) end_head_start();
    return resume_at_ != base::Time{};
  }

 private:
  uint32_t written_at_read_ = 0;
  uint32_t lull_ = 0;    // Polls in a row that found nothing.
  uint32_t streak_ = 0;  // Of rounds that read, with no pause and hardly an answer.
  base::Time resume_at_;
};

}  // namespace shm
