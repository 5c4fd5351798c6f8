// Chooses how to store into a ring's bulk area.
#pragma once

#include <algorithm>

#include "provider/tavor/copy.hpp"
#include "provider/tavor/cpu.hpp"
#include "provider/tavor/timer.hpp"

namespace shm {

/// Ordinary stores must first fetch each line from the reader's cache. That is the fastest way
/// when the two cores share a cache, and a third of the speed of streaming stores when they do
/// not. The scheduler, or a hypervisor, changes that at will; so both ways are timed now and then.
class BulkCopier {
 public:
  static constexpr size_t kLeastStreamed = 2048;

  void copy(std::byte* to, const std::byte* from, size_t length) noexcept {
    if (length < kLeastStreamed) return tavor::copy(to, from, length);
    if (++copies_ % kCopiesPerTrial >= 2) [[likely]]
      return copy_by(streaming(), to, from, length);

    const bool first = copies_ % kCopiesPerTrial == 0;
    const bool streams = first == streaming();
    const tavor::Time start = tavor::Clock::now();
    copy_by(streams, to, from, length);
    tavor::full_fence();  // Or the stores that are still under way would cost nothing.
    cost_[streams] = static_cast<float>((tavor::Clock::now() - start).count()) / length;
    // Streamed bytes also cost the reader more. Votes outweigh a trial that was interrupted.
    if (!first) votes_ = std::clamp(votes_ + (cost_[0] > 1.3F * cost_[1] ? 1 : -1), -1, 2);
  }

 private:
  static constexpr unsigned kCopiesPerTrial = 64;

  bool streaming() const noexcept { return votes_ > 0; }
  static void copy_by(bool streams, std::byte* to, const std::byte* from, size_t length) noexcept {
    streams ? tavor::copy_streaming(to, from, length) : tavor::copy_long(to, from, length);
  }

  unsigned copies_ = 0;
  int votes_ = 0;
  float cost_[2] = {};  // Nanoseconds a byte, without and with streaming.
};

}  // namespace shm
