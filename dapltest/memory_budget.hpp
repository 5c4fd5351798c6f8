// Keeps the clients of a server from asking for more memory than the machine has.
#pragma once

#include <cstdint>

#include "dapltest/command.hpp"

namespace dapltest {

/// A share of the budget, which is half of physical memory for all running tests together.
class MemoryGrant {
 public:
  /// Throws if the server's side of the test does not fit in what is left.
  explicit MemoryGrant(const Request& request);
  MemoryGrant(const MemoryGrant&) = delete;
  MemoryGrant& operator=(const MemoryGrant&) = delete;
  ~MemoryGrant();

 private:
  uint64_t bytes_ = 0;
};

}  // namespace dapltest
