#include "udapl/srq.hpp"

namespace udapl {
namespace {

bool within(DAT_COUNT count, uint32_t most) noexcept {
  return count > 0 && static_cast<uint32_t>(count) <= most;
}

}  // namespace

bool Srq::accepts(const Ia& ia, const DAT_SRQ_ATTR& attributes) noexcept {
  return within(attributes.max_recv_dtos, ia.can().max_shared_queue_depth) &&
         within(attributes.max_recv_iov, ia.can().max_shared_segments) &&
         attributes.low_watermark == DAT_SRQ_LW_DEFAULT;
}

Srq::Srq(Pz& pz, const DAT_SRQ_ATTR& attributes)
    : Object(pz.ia()),
      pz_(&pz),
      record_(pz.ia().sheet()),
      queue_(record_->receives, transport().reap_list(), &pz.domain(), attributes.max_recv_dtos,
             attributes.max_recv_iov) {}

DAT_RETURN Srq::resize(DAT_COUNT capacity) {
  if (!within(capacity, ia().can().max_shared_queue_depth)) return bad_argument(2);
  if (static_cast<uint32_t>(capacity) < queue_.outstanding() || capacity < low_watermark_) {
    return error(DAT_INVALID_STATE);
  }
  queue_.resize(capacity, queue_.max_segments());
  return DAT_SUCCESS;
}

DAT_RETURN Srq::set_low_watermark(DAT_COUNT mark) noexcept {
  if (static_cast<uint32_t>(mark) > queue_.capacity()) return bad_argument(2);
  low_watermark_ = mark;
  queue_.watch_low(mark, [this] {
    ia().post_async(lane(), kWatermarkEvent, handle(), DAT_SRQ_LOW_WATERMARK_EVENT);
  });
  return DAT_SUCCESS;
}

DAT_SRQ_PARAM Srq::query() const noexcept {
  return {
      .ia_handle = ia().program_handle(),
      .srq_state = DAT_SRQ_STATE_OPERATIONAL,
      .pz_handle = pz_.handle(),
      .max_recv_dtos = static_cast<DAT_COUNT>(queue_.capacity()),
      .max_recv_iov = static_cast<DAT_COUNT>(queue_.max_segments()),
      .low_watermark = low_watermark_,
      .available_dto_count = static_cast<DAT_COUNT>(queue_.available()),
      .outstanding_dto_count = static_cast<DAT_COUNT>(queue_.outstanding()),
  };
}

}  // namespace udapl
