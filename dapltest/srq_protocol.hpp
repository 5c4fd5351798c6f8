// What the two sides of the SRQ test (-T R) agree on.
//
// Each client endpoint connects to the one listener, with its number in decimal as private data.
// It sends a burst of messages, and waits for an empty acknowledgement before the next. Between
// bursts it may disconnect and connect again. A message has no header: its length and every byte
// follow from the endpoint and its place in the sequence, so one that is lost, repeated, out of
// order or credited to the wrong endpoint is wrong data.
#pragma once

#include "dapltest/command.hpp"
#include "dapltest/pattern.hpp"

namespace dapltest {

constexpr uint32_t kSrqBurst = 8;

struct SrqMessage {
  SrqMessage(const SrqTest& test, uint32_t connection, uint32_t sequence) noexcept
      : length(1 + scramble(uint64_t{connection} << 32 | sequence) % test.shape.bytes()),
        pattern(Pattern::positional(connection, 0, sequence)) {}

  uint64_t length;
  Pattern pattern;
};

}  // namespace dapltest
