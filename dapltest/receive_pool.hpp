// The shared receive queue of the SRQ test, with its buffers and an account of every one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dapltest/buffer.hpp"

namespace dapltest {

/// Refills only after a low-watermark event, so a missing event stalls the test. Each refill also
/// resizes the queue, which swings between the test's depth and a quarter of it.
class ReceivePool {
 public:
  ReceivePool(const Adapter& adapter, DAT_PZ_HANDLE pz, const SrqTest& test);

  DAT_SRQ_HANDLE srq() const noexcept { return srq_; }

  /// Accounts for a completion. The data stays until the next `refill_if_due`.
  std::span<const DAT_LMR_TRIPLET> take_back(uint64_t cookie);

  void on_low_watermark();
  void refill_if_due();

  /// Compares the provider's counts with our own.
  void check_counts() const;

  std::string summary() const;

 private:
  struct Slot {
    Buffer buffer;
    uint64_t cookie = 0;  // 0 unless posted. No cookie is used twice.
  };

  DAT_COUNT outstanding() const noexcept {
    return static_cast<DAT_COUNT>(slots_.size() - idle_.size());
  }
  void resize();
  void fill();

  const DAT_COUNT depth_;
  const bool has_low_watermark_;
  std::vector<Slot> slots_;
  std::vector<uint32_t> idle_;
  SrqHandle srq_;
  bool armed_ = false;
  DAT_COUNT capacity_;
  uint64_t posted_ = 0;
  uint64_t resizes_ = 0;
  uint64_t low_watermark_events_ = 0;
};

}  // namespace dapltest
