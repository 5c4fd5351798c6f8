#include "dapltest/memory_budget.hpp"

#include <unistd.h>

#include <mutex>

#include "dapltest/buffer.hpp"

namespace dapltest {
namespace {

/// A guess at the queues and rings behind one connection.
constexpr double kConnectionBytes = 64 << 10;

std::mutex mutex;
uint64_t granted = 0;

// These count in floating point, since a client's figures can overflow any integer.

double footprint(Shape shape) { return static_cast<double>(Buffer::footprint(shape)); }

double bytes_for(const TransactionTest& test) {
  double each = kConnectionBytes;
  for (const Operation& operation : test.operations) each += footprint(operation.shape);
  return each * test.load.connections();
}

double bytes_for(const PerformanceTest& test) { return kConnectionBytes + footprint(test.shape); }

double bytes_for(const SrqTest& test) {
  return kConnectionBytes * test.load.connections() + footprint(test.shape) * test.depth;
}

double bytes_for(const QuitTest&) { return 0; }

}  // namespace

MemoryGrant::MemoryGrant(const Request& request) {
  const double wanted = std::visit([](const auto& test) { return bytes_for(test); }, request);
  const auto budget = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 2;
  const std::lock_guard lock(mutex);
  const auto left = static_cast<double>(budget - granted);
  if (wanted > left) {
    throw Failure(
        text("it needs %.0f MB of memory, and %.0f MB can be spared", wanted / 1e6, left / 1e6));
  }
  bytes_ = static_cast<uint64_t>(wanted);
  granted += bytes_;
}

MemoryGrant::~MemoryGrant() {
  const std::lock_guard lock(mutex);
  granted -= bytes_;
}

}  // namespace dapltest
