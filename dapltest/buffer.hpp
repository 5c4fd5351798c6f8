// Registered memory, laid out as the segments of one transfer.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "dapltest/adapter.hpp"
#include "dapltest/command.hpp"

namespace dapltest {

/// Zeroed heap memory with an LMR over it. Each segment starts on a 256-byte boundary.
class Buffer {
 public:
  Buffer(const Adapter& adapter, DAT_PZ_HANDLE pz, Shape shape,
         DAT_MEM_PRIV_FLAGS privileges = DAT_MEM_PRIV_ALL_FLAG);

  uint64_t size() const noexcept { return shape_.bytes(); }
  std::span<DAT_LMR_TRIPLET> segments() noexcept { return segments_; }
  DAT_LMR_HANDLE lmr() const noexcept { return lmr_; }

  /// The first segment, which for most buffers is the only one.
  std::span<std::byte> bytes() noexcept { return bytes_of(segments_.front()); }

  /// How a peer names the first segment.
  DAT_RMR_TRIPLET remote_name() const noexcept;

  static std::span<std::byte> bytes_of(const DAT_LMR_TRIPLET& segment) noexcept {
    return {reinterpret_cast<std::byte*>(segment.virtual_address), segment.segment_length};
  }

  /// The memory that a buffer of this shape takes.
  static uint64_t footprint(Shape shape) noexcept;

 private:
  struct Free {
    void operator()(void* memory) const noexcept { std::free(memory); }
  };

  Shape shape_;
  std::unique_ptr<void, Free> memory_;
  LmrHandle lmr_;
  DAT_RMR_CONTEXT rmr_context_ = 0;
  std::vector<DAT_LMR_TRIPLET> segments_;
};

/// For messages, which no peer should reach by RDMA.
inline const auto kLocalAccess =
    static_cast<DAT_MEM_PRIV_FLAGS>(DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG);

struct MemoryKeys {
  DAT_LMR_CONTEXT local = 0;
  DAT_RMR_CONTEXT remote = 0;
};

DAT_RETURN register_memory(LmrHandle& lmr, const Adapter& adapter, DAT_PZ_HANDLE pz, void* start,
                           uint64_t length, DAT_MEM_PRIV_FLAGS privileges = DAT_MEM_PRIV_ALL_FLAG,
                           MemoryKeys* keys = nullptr);

}  // namespace dapltest
