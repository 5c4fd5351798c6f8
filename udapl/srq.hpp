// A shared receive queue.
#pragma once

#include "udapl/pz.hpp"
#include "udapl/receive.hpp"

namespace udapl {

/// DAT 1.2 gives watermark events no number; their handle and reason tell them apart.
inline constexpr DAT_EVENT_NUMBER kWatermarkEvent = DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR;

class Srq final : public Object<Srq, DAT_HANDLE_TYPE_SRQ> {
 public:
  static constexpr auto kInvalid = DAT_INVALID_HANDLE_SRQ;

  static bool accepts(const Ia& ia, const DAT_SRQ_ATTR& attributes) noexcept;
  Srq(Pz& pz, const DAT_SRQ_ATTR& attributes);

  stats::Srq& record() const noexcept { return *record_; }
  tavor::ReceiveQueue& queue() noexcept { return queue_; }

  DAT_RETURN post(Iov iov, DAT_DTO_COOKIE cookie) noexcept {
    return post_receive(queue_, transport().keys(), pz_->domain().id, iov, cookie, 0);
  }
  bool post_usual(const DAT_LMR_TRIPLET& local, DAT_DTO_COOKIE cookie) noexcept {
    return post_usual_receive(queue_, transport().keys(), pz_->domain().id, local, cookie);
  }
  /// Whether an endpoint in `pz`, which may be null, can use it.
  bool serves(const Pz* pz) const noexcept {
    return !pz || pz == pz_.get() || ia().can().shares_across_domains;
  }
  DAT_RETURN resize(DAT_COUNT capacity);
  DAT_RETURN set_low_watermark(DAT_COUNT mark) noexcept;
  DAT_SRQ_PARAM query() const noexcept;

 private:
  bool can_move() const noexcept override { return true; }
  void moves_to(provider::Transport& to) noexcept override { queue_.set_reap_list(to.reap_list()); }

  Use<Pz> pz_;
  Sheet::Row<stats::Srq> record_;
  tavor::ReceiveQueue queue_;
  DAT_COUNT low_watermark_ = DAT_SRQ_LW_DEFAULT;
};

}  // namespace udapl
