// Registered buffers, reused newest first: a late store to one soon spoils someone's message.
#pragma once

#include <memory>
#include <vector>

#include "test/support/ia.hpp"

namespace test::chaos {

constexpr std::size_t kBufferSize = 96 * kKiB;

class Buffers {
 public:
  struct GiveBack {
    void operator()(Region* buffer) const { pool->free_.push_back(buffer); }
    Buffers* pool;
  };
  using Lease = std::unique_ptr<Region, GiveBack>;

  explicit Buffers(const Ia& ia) : ia_(ia) {}

  Lease take() {
    if (free_.empty()) {
      Buffer& made = *all_.emplace_back(new Buffer);
      made.region = ia_.enroll(made.bytes, kBufferSize,
                               DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
      return {&made.region, {this}};
    }
    Lease lease(free_.back(), {this});
    free_.pop_back();
    return lease;
  }

 private:
  struct Buffer {
    Region region;
    std::uint8_t bytes[kBufferSize];
  };

  const Ia& ia_;
  std::vector<std::unique_ptr<Buffer>> all_;
  std::vector<Region*> free_;
};

}  // namespace test::chaos
