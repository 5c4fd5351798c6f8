// Deadlines and iteration counts, and the two knobs that fit them to a slow machine.
#pragma once

#include <cstdint>
#include <functional>

#include "test/support/expect.hpp"

namespace test {

using Microseconds = std::uint32_t;
constexpr Microseconds kMillisecond = 1000;

/// $UDAPL_TEST_PATIENCE, or 1: the factor on every deadline.
unsigned patience();

/// `count` divided by $UDAPL_TEST_SHRINK, and at least `least`.
std::size_t scaled(std::size_t count, std::size_t least = 1);

/// How long to wait for something that must happen.
Microseconds deadline();

/// How long to watch for something that must not happen.
Microseconds moment();

class Stopwatch {
 public:
  Stopwatch();
  std::uint64_t elapsed() const;  ///< In microseconds.
  bool expired() const { return elapsed() > deadline(); }

 private:
  std::uint64_t start_;
};

void sleep_for(Microseconds time);

/// Polls for a condition that no event announces, and throws at the deadline.
void eventually(const std::function<bool()>& condition, Where where = Where());

}  // namespace test
