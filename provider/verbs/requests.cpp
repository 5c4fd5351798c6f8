#include "provider/verbs/requests.hpp"

#include "dat/log.hpp"
#include "provider/tavor/thread.hpp"
#include "provider/verbs/adapter.hpp"
#include "provider/verbs/link.hpp"

namespace verbs {
namespace {

using tavor::Entry;
using tavor::Opcode;
using tavor::Status;

struct Form {
  ibv_wr_opcode opcode;
  unsigned flags;
};

constexpr unsigned kFlagValues = 16;

/// By opcode and flags, for a request that is short enough to go inline.
constexpr auto kForms = [] {
  constexpr ibv_wr_opcode kOpcodes[] = {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ};
  std::array<std::array<Form, kFlagValues>, std::size(kOpcodes)> forms{};
  for (unsigned kind = 0; kind < forms.size(); ++kind) {
    for (unsigned flags = 0; flags < kFlagValues; ++flags) {
      Form& form = forms[kind][flags] = {kOpcodes[kind], 0};
      if (!(flags & Entry::kSuppressed)) form.flags |= IBV_SEND_SIGNALED;
      if (flags & Entry::kFenced) form.flags |= IBV_SEND_FENCE;
      if (form.opcode == IBV_WR_SEND && (flags & Entry::kSolicited))
        form.flags |= IBV_SEND_SOLICITED;
      if (form.opcode != IBV_WR_RDMA_READ) form.flags |= IBV_SEND_INLINE;
    }
  }
  return forms;
}();

Status status_of(ibv_wc_status status) noexcept {
  switch (status) {
    case IBV_WC_WR_FLUSH_ERR: return Status::kFlushed;
    case IBV_WC_LOC_LEN_ERR: return Status::kLocalLength;
    case IBV_WC_LOC_QP_OP_ERR: return Status::kLocalEp;
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR: return Status::kLocalProtection;
    case IBV_WC_MW_BIND_ERR: return Status::kBindFailed;
    case IBV_WC_BAD_RESP_ERR: return Status::kBadResponse;
    case IBV_WC_REM_ACCESS_ERR: return Status::kRemoteAccess;
    case IBV_WC_REM_INV_REQ_ERR:
    case IBV_WC_REM_OP_ERR: return Status::kRemoteResponder;
    case IBV_WC_RNR_RETRY_EXC_ERR: return Status::kReceiverNotReady;
    default: return Status::kTransport;
  }
}

}  // namespace

Requests::Requests(Link& link, Adapter& adapter, tavor::QueuePair& queue_pair) noexcept
    : queue_pair_(queue_pair),
      queue_(queue_pair.requests()),
      keys_(adapter.transport().keys()),
      holds_off_cancel_(adapter.hardware().posts_through_kernel()),
      link_(link),
      adapter_(adapter) {}

void Requests::start(ibv_qp& qp, uint32_t depth, uint32_t max_inline) noexcept {
  qp_ = &qp;
  limit_ = depth_ = depth;
  max_inline_ = max_inline;
  // siw never completes what is posted after an error, so there silence does not mean success.
  signal_period_ = adapter_.hardware().is_siw() ? 1 : (depth + 1) / 2;
}

inline bool Requests::post(ibv_send_wr& request) noexcept {
  ibv_send_wr* refused;
  if (!holds_off_cancel_) return ibv_post_send(qp_, &request, &refused) == 0;
  const tavor::NoCancel no_cancel;
  return ibv_post_send(qp_, &request, &refused) == 0;
}

inline void Requests::post(Entry& entry) noexcept {
  const Form& form = kForms[static_cast<unsigned>(entry.opcode)][entry.flags % kFlagValues];
  ibv_sge list[kMaxSegments];
  ibv_send_wr request;  // Large, and the device reads only these fields.
  request.wr_id = wr_id(entry.position);
  request.next = nullptr;
  request.sg_list = list;
  request.num_sge = entry.segment_count;
  request.opcode = form.opcode;
  request.send_flags = form.flags;
  request.imm_data = 0;
  request.wr.rdma.remote_addr = entry.remote_address;
  request.wr.rdma.rkey = entry.remote_key;
  if (!translate(entry, keys_, list) || entry.length > max_inline_) {
    request.send_flags &= ~IBV_SEND_INLINE;
  }
  if (!entry.has(Entry::kSuppressed) || ++unsignalled_ >= signal_period_) {
    request.send_flags |= IBV_SEND_SIGNALED;
    unsignalled_ = 0;
  }
  if (entry.opcode == Opcode::kRead) shape_read(entry, request);
  queue_.issue();
  if (!post(request)) [[unlikely]]
    refused(entry, Status::kLocalEp);
}

void Requests::issue() noexcept {
  while (Entry* entry = queue_.unissued()) {
    if (queue_.in_flight() >= limit_) [[unlikely]] {
      waiting_ = true;
      return;
    }
    if (entry->opcode != Opcode::kBind) [[likely]] {
      post(*entry);
    } else if (queue_.in_flight() == 0) {
      bind(*entry);
    } else {
      waiting_ = true;
      return probe();
    }
  }
}

// DAT lets the local segments be longer than the read; the device reads as much as they hold.
void Requests::shape_read(const Entry& entry, ibv_send_wr& request) noexcept {
  request.num_sge = 0;
  for (uint32_t left = entry.length; left > 0; ++request.num_sge) {
    uint32_t& length = request.sg_list[request.num_sge].length;
    length = std::min(length, left);
    left -= length;
  }
  if (!adapter_.hardware().is_siw()) return;
  // siw refuses an empty list, and completes later requests ahead of a read.
  if (request.num_sge == 0) request.sg_list[request.num_sge++] = {};
  hold_later_requests();
}

// A bind goes to an idle queue, so that freeing its window never has to wait for the peer.
void Requests::bind(Entry& entry) noexcept {
  queue_.issue();
  Window* window = adapter_.memory().take_unbound(entry.remote_key);
  if (!window || !window->handle) return retire(1);
  window_ = window;
  window_->binder = &link_;
  hold_later_requests();
  ibv_mw_bind request{wr_id(entry.position), IBV_SEND_SIGNALED, window_->range};
  const tavor::NoCancel no_cancel;
  if (ibv_bind_mw(qp_, window_->handle.get(), &request) != 0) refused(entry, Status::kBindFailed);
}

void Requests::hold_later_requests() noexcept {
  limit_ = 1;
  waiting_ = true;
}

void Requests::resume() noexcept {
  if (queue_.in_flight() == 0) {
    forget_window();
    limit_ = depth_;
  }
  waiting_ = finishing_ || limit_ < depth_;
  issue();
  if (!finishing_ || queue_.unissued()) return;
  queue_.idle() ? link_.end_soon(tavor::Outcome::kDisconnected) : probe();
}

void Requests::finish() noexcept {
  finishing_ = true;
  resume();
}

void Requests::stop() noexcept {
  limit_ = depth_ = 0;
  finishing_ = false;
}

// An empty RDMA write needs no key, and the peer's program sees nothing of it.
void Requests::probe() noexcept {
  if (std::exchange(unsignalled_, 0) == 0 || settled()) return;
  ibv_send_wr request{.wr_id = wr_id(queue_.finished() + queue_.in_flight() - 1) | kProbeBit,
                      .opcode = IBV_WR_RDMA_WRITE,
                      .send_flags = IBV_SEND_SIGNALED};
  if (post(request)) return;
  failed_ = true;
  link_.end_soon(tavor::Outcome::kBroken);
}

void Requests::take_failure(const ibv_wc& completion, uint32_t count) noexcept {
  failed_ = true;
  if (completion.wr_id & kProbeBit) {
    retire(count);
  } else if (count > 0) {
    tavor::QueuePair::blame(queue_.unfinished(count - 1), status_of(completion.status));
    // A device reports every failure, in order, so those before succeeded. siw keeps no order.
    if (signal_period_ > 1) retire(count - 1);
  }
  link_.failed(completion.status);
}

void Requests::refused(Entry& entry, Status status) noexcept {
  dat::log(dat::Log::kError, "%s refused a request", adapter_.hardware().name());
  failed_ = true;
  tavor::QueuePair::blame(entry, status);
  link_.end_soon(tavor::Outcome::kBroken);
}

void Requests::forget_window() noexcept {
  if (window_) std::exchange(window_, nullptr)->binder = nullptr;
}

}  // namespace verbs
