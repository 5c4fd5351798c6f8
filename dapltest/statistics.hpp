// The table that ends a transaction or SRQ test. Scripts look for "Total WQE".
#pragma once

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

std::string statistics_table(const Load& load, const Totals& totals, Seconds taken);

}  // namespace dapltest
