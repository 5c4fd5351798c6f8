// A job's registered memory: slots to send from, then slots to receive into.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include "bench/driver/stack.hpp"

namespace bench {

template <Stack S>
class Buffers {
 public:
  /// `slots` is a power of two.
  Buffers(S& stack, const Job& job, size_t slots)
      : size_(job.size), stride_(round_up(job.size, kCacheLine)), mask_(slots - 1) {
    const size_t half = round_up(slots * stride_, kPage) + kPage;
    if (job.memory == "shared") {
      region_.emplace(stack, 2 * half);
    } else {
      block_.reset(std::malloc(2 * half + kPage));
      require(block_ != nullptr, "out of memory");
      const auto page = round_up(reinterpret_cast<uintptr_t>(block_.get()), kPage);
      region_.emplace(stack, Bytes(reinterpret_cast<std::byte*>(page), 2 * half));
    }
    const Bytes all = region_->bytes();
    std::fill(all.begin(), all.end(), std::byte{});
    sources_ = all.data() + job.source;
    sinks_ = all.data() + half + job.sink;
  }

  const typename S::Region& region() const { return *region_; }
  Bytes source(uint64_t message = 0) const { return slot(sources_, message); }
  Bytes sink(uint64_t message = 0) const { return slot(sinks_, message); }

  /// A slot lies at the same offset in every process.
  size_t offset_of(Bytes slot) const { return slot.data() - region_->bytes().data(); }

 private:
  struct Free {
    void operator()(void* block) const { std::free(block); }
  };

  Bytes slot(std::byte* first, uint64_t message) const {
    return {first + (message & mask_) * stride_, size_};
  }

  size_t size_;
  size_t stride_;
  size_t mask_;
  std::unique_ptr<void, Free> block_;
  std::optional<typename S::Region> region_;  // After block_, so it is deregistered first.
  std::byte* sources_;
  std::byte* sinks_;
};

}  // namespace bench
