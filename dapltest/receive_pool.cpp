#include "dapltest/receive_pool.hpp"

#include <cinttypes>

namespace dapltest {
namespace {

constexpr DAT_COUNT kLowWatermarkSupported = 0x001;

/// The depth is divided by each in turn. No step more than halves the queue.
constexpr DAT_COUNT kDivisors[] = {1, 2, 4, 2};

}  // namespace

ReceivePool::ReceivePool(const Adapter& adapter, DAT_PZ_HANDLE pz, const SrqTest& test)
    : depth_(static_cast<DAT_COUNT>(test.depth)),
      has_low_watermark_(adapter.provider().srq_watermarks_supported & kLowWatermarkSupported),
      capacity_(depth_) {
  if (!adapter.provider().srq_supported) throw Failure("the adapter has no shared receive queues");
  check_limit("SRQ depth", test.depth, adapter.limits().max_recv_per_srq, "max_recv_per_srq");
  check_limit("num_segs", test.shape.segments, adapter.limits().max_iov_segments_per_dto,
              "max_iov_segments_per_dto");

  DAT_SRQ_ATTR attributes{.max_recv_dtos = depth_,
                          .max_recv_iov = static_cast<DAT_COUNT>(test.shape.segments),
                          .low_watermark = DAT_SRQ_LW_DEFAULT};
  check(srq_.create(dat_srq_create, adapter.handle(), pz, &attributes), "dat_srq_create");
  for (uint32_t index = 0; index < test.depth; ++index) {
    slots_.push_back({Buffer(adapter, pz, test.shape, kLocalAccess)});
    idle_.push_back(index);
  }
  fill();
}

std::span<const DAT_LMR_TRIPLET> ReceivePool::take_back(uint64_t cookie) {
  const auto index = static_cast<uint32_t>(cookie % slots_.size());
  if (cookie == 0 || slots_[index].cookie != cookie) {
    throw Corruption(text("cookie %" PRIu64 " came back twice, or was never posted", cookie));
  }
  slots_[index].cookie = 0;
  idle_.push_back(index);
  return slots_[index].buffer.segments();
}

void ReceivePool::on_low_watermark() {
  if (!armed_) throw Corruption("a low watermark fired twice");
  armed_ = false;
  ++low_watermark_events_;
}

void ReceivePool::refill_if_due() {
  // Completions not yet dequeued hold their entries, and would make a shrink fail.
  if (armed_ || outstanding() > capacity_ / 2) return;
  resize();
  fill();
}

void ReceivePool::resize() {
  if (outstanding() > 1) {
    const DAT_RETURN result = dat_srq_resize(srq_, outstanding() - 1);
    if (!has_type(result, DAT_INVALID_STATE)) {
      throw Corruption("a resize below the outstanding count gave " + describe_return(result));
    }
  }
  capacity_ = depth_ / kDivisors[++resizes_ % std::size(kDivisors)];
  check(dat_srq_resize(srq_, capacity_), "dat_srq_resize");
  check_counts();
}

void ReceivePool::fill() {
  while (outstanding() < capacity_) {
    const uint32_t index = idle_.back();
    idle_.pop_back();
    Slot& slot = slots_[index];
    slot.cookie = ++posted_ * slots_.size() + index;
    const auto segments = slot.buffer.segments();
    check(dat_srq_post_recv(srq_, static_cast<DAT_COUNT>(segments.size()), segments.data(),
                            {.as_64 = slot.cookie}),
          "dat_srq_post_recv");
  }
  armed_ = has_low_watermark_;
  if (armed_) check(dat_srq_set_lw(srq_, capacity_ / 4), "dat_srq_set_lw");
}

void ReceivePool::check_counts() const {
  DAT_SRQ_PARAM found{};
  check(dat_srq_query(srq_, DAT_SRQ_FIELD_ALL, &found), "dat_srq_query");
  const bool right = found.max_recv_dtos >= capacity_ &&
                     (found.outstanding_dto_count == DAT_VALUE_UNKNOWN ||
                      found.outstanding_dto_count == outstanding()) &&
                     (found.available_dto_count == DAT_VALUE_UNKNOWN ||
                      found.available_dto_count <= outstanding());
  if (right) return;
  throw Corruption(text(
      "an SRQ of %d entries with %d outstanding reports %d entries, %d outstanding, %d available",
      capacity_, outstanding(), found.max_recv_dtos, found.outstanding_dto_count,
      found.available_dto_count));
}

std::string ReceivePool::summary() const {
  return text("%" PRIu64 " buffers posted, %d left; %" PRIu64 " resizes; %" PRIu64
              " low watermark events",
              posted_, outstanding(), resizes_, low_watermark_events_);
}

}  // namespace dapltest
