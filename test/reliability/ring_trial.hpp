// The shared-memory device against a peer that writes whatever a string of bytes tells it to.
#pragma once

#include <cstdint>
#include <span>

namespace test {

struct RingTally {
  unsigned established = 0;
  unsigned succeeded = 0;  ///< Completions.
  unsigned failed = 0;
};

/// Throws if the device stores outside what it was given, or loses or repeats a completion.
void run_ring_trial(std::span<const std::uint8_t> script, RingTally& tally);

}  // namespace test
