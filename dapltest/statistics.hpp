// The tables that end the tests.
#pragma once

#include <algorithm>
#include <string>

#include "dapltest/command.hpp"
#include "dapltest/patience.hpp"

namespace dapltest {

/// What the client did, over all its endpoints.
struct Totals {
  double operations = 0;
  double bytes_sent = 0;
  double bytes_received = 0;
  double bytes_read = 0;
  double bytes_written = 0;
};

/// Of a transaction or SRQ test. Scripts look for "Total WQE".
std::string statistics_table(const Load& load, const Totals& totals, Seconds taken);

struct Samples {
  void add(Clock::duration sample) noexcept {
    ++count;
    sum += sample;
    least = std::min(least, sample);
    most = std::max(most, sample);
  }

  uint64_t count = 0;
  Clock::duration sum{};
  Clock::duration least = Clock::duration::max();
  Clock::duration most{};
};

struct Timings {
  Seconds taken{};
  Seconds cpu{};
  Samples latency, post, reap;
};

/// Of a performance test. Scripts read its last line, "raw:".
std::string statistics_table(const PerformanceTest& test, const Timings& timings);

}  // namespace dapltest
