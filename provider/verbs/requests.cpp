#include "provider/verbs/requests.hpp"

#include "base/log.hpp"
#include "base/uncancellable.hpp"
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
  constexpr ibv_wr_opcode kOpcodes[] = {IBV_WR_SEND,
                                        IBV_WR_RDMA_WRITE,
                                        IBV_WR_RDMA_READ,
                                        IBV_WR_ATOMIC_FETCH_AND_ADD,
                                        IBV_WR_ATOMIC_CMP_AND_SWP,
                                        IBV_WR_RDMA_WRITE_WITH_IMM,
                                        IBV_WR_SEND_WITH_INV};
  std::array<std::array<Form, kFlagValues>, std::size(kOpcodes)> forms{};
  for (unsigned kind = 0; kind < forms.size(); ++kind) {
    const tavor::Needs needs = tavor::kNeeds[kind];
    for (unsigned flags = 0; flags < kFlagValues; ++flags) {
      Form& form = forms[kind][flags] = {kOpcodes[kind], 0};
      if (!(flags & Entry::kSuppressed)) form.flags |= IBV_SEND_SIGNALED;
      if (flags & Entry::kFenced) form.flags |= IBV_SEND_FENCE;
      if (needs.receive && (flags & Entry::kSolicited)) form.flags |= IBV_SEND_SOLICITED;
      // Inline data is copied at the post, which a fence would not hold back.
      if (!needs.reply && !(flags & Entry::kFenced)) form.flags |= IBV_SEND_INLINE;
    }
  }
  return forms;
}();

void add_operands(Entry& entry, ibv_send_wr& request) noexcept {
  if (entry.opcode == Opcode::kSendInvalidate) {
    request.invalidate_rkey = entry.remote_key;
  } else if (const auto [value, compare] = entry.operands(); is_atomic(entry.opcode)) {
    const bool adds = entry.opcode == Opcode::kFetchAdd;
    request.wr.atomic = {entry.remote_address, adds ? value : compare, value, entry.remote_key};
  } else {
    request.imm_data = value;  // Not swapped, as with OpenFabrics.
  }
}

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
      keys_(adapter.transport().keys()),
      driver_(adapter.hardware().driver()),
      holds_off_cancel_(!driver_.posts_in_user_space),
      link_(link),
      adapter_(adapter) {}

void Requests::start(ibv_qp& qp, uint32_t depth, uint32_t max_inline) noexcept {
  qp_ = &qp;
  limit_ = depth_ = depth;
  max_inline_ = max_inline;
  signal_period_ = driver_.flushes_exactly ? (depth + 1) / 2 : 1;
}

void Requests::hold() noexcept {
  held_ = true;
  limit_ = 0;
}

void Requests::release() noexcept {
  held_ = false;
  resume();
}

inline bool Requests::post(ibv_send_wr& request) noexcept {
  ibv_send_wr* refused;
  if (!holds_off_cancel_) return ibv_post_send(qp_, &request, &refused) == 0;
  const base::Uncancellable uncancellable;
  return ibv_post_send(qp_, &request, &refused) == 0;
}

[[gnu::always_inline]] inline void Requests::post(Entry& entry, ibv_send_wr& request,
                                                  bool may_inline) noexcept {
  queue().issue();
  const Form form = kForms[static_cast<unsigned>(entry.opcode)][entry.flags % kFlagValues];
  request.wr_id = wr_id(entry.position);
  request.opcode = form.opcode;
  request.send_flags = form.flags;
  request.wr.rdma.remote_addr = entry.remote_address;
  request.wr.rdma.rkey = entry.remote_key;
  if (entry.opcode > Opcode::kRead) [[unlikely]]
    add_operands(entry, request);
  if (!may_inline || entry.length > max_inline_) request.send_flags &= ~IBV_SEND_INLINE;
  if (!entry.has(Entry::kSuppressed)) {
    unsignalled_ = 0;
  } else if (++unsignalled_ >= signal_period_) {
    request.send_flags |= IBV_SEND_SIGNALED;
    unsignalled_ = 0;
  }
  if (!post(request)) [[unlikely]]
    refused(entry, Status::kLocalEp);
}

// With nothing waiting, the one request to issue is the one whose keys have just been checked.
inline void Requests::posted(Entry& entry) noexcept {
  if (waiting_ || queue().in_flight() >= limit_ || entry.opcode > Opcode::kWrite ||
      entry.segment_count != 1 || entry.has(Entry::kFenced)) [[unlikely]] {
    return issue();
  }
  only_segment_ = translate(entry.segments()[0], keys_);
  post(entry, plain_, true);
}

[[gnu::flatten]] void Link::doorbell(Entry& posted) noexcept {
  queue_pair_.record().last_flags = posted.flags;
  requests_->posted(posted);
}

void Requests::post(Entry& entry) noexcept {
  ibv_sge list[kMaxSegments];
  const bool live = translate(entry, keys_, list);
  ibv_send_wr request;  // Large, and the device reads only the fields that are set.
  request.next = nullptr;
  request.sg_list = list;
  request.num_sge = entry.opcode == Opcode::kRead ? shape_read(entry, list) : entry.segment_count;
  request.imm_data = 0;
  post(entry, request, live);
}

// A bind does so that freeing its window never has to wait for the peer. For the others it stands
// in for a fence that the driver would drop.
bool Requests::needs_idle_queue(const Entry& entry) const noexcept {
  return entry.opcode == Opcode::kBind ||
         (driver_.fences_only_sends && !is_send(entry.opcode) && entry.has(Entry::kFenced));
}

[[gnu::noinline]] void Requests::issue() noexcept {
  while (Entry* entry = queue().unissued()) {
    if (queue().in_flight() >= limit_) [[unlikely]] {
      waiting_ = true;
      return;
    }
    if (needs_idle_queue(*entry) && queue().in_flight() > 0) [[unlikely]] {
      waiting_ = true;
      return probe();
    }
    entry->opcode == Opcode::kBind ? bind(*entry) : post(*entry);
  }
}

// DAT lets the local segments be longer than the read; the device reads as much as they hold.
int Requests::shape_read(const Entry& entry, ibv_sge* list) noexcept {
  int count = 0;
  for (uint32_t left = entry.length; left > 0; ++count) {
    list[count].length = std::min(list[count].length, left);
    left -= list[count].length;
  }
  if (count == 0 && driver_.needs_a_segment) list[count++] = {};
  if (driver_.overtakes_reads) hold_later_requests();
  return count;
}

void Requests::bind(Entry& entry) noexcept {
  queue().issue();
  Window* window = adapter_.memory().take_unbound(entry.remote_key);
  if (!window || !window->handle) return retire(1);
  window_ = window;
  window_->binder = &link_;
  hold_later_requests();
  if (ibv_mw* handle = window_->handle.get(); handle->type == IBV_MW_TYPE_2) {
    ibv_send_wr request{
        .wr_id = wr_id(entry.position), .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED};
    request.bind_mw = {handle, ibv_inc_rkey(handle->rkey), window_->range};
    if (!post(request)) refused(entry, Status::kBindFailed);
    return;
  }
  ibv_mw_bind request{wr_id(entry.position), IBV_SEND_SIGNALED, window_->range};
  const base::Uncancellable uncancellable;
  if (ibv_bind_mw(qp_, window_->handle.get(), &request) != 0) refused(entry, Status::kBindFailed);
}

void Requests::hold_later_requests() noexcept {
  limit_ = 1;
  waiting_ = true;
}

void Requests::resume() noexcept {
  if (queue().in_flight() == 0 && !held_) {
    forget_window();
    limit_ = depth_;
  }
  waiting_ = finishing_ || limit_ < depth_;
  issue();
  if (!finishing_) return;
  if (queue().idle()) return link_.end_soon(provider::Outcome::kDisconnected);
  if (!queue().unissued()) probe();
  link_.break_after(patience());
}

// The only progress that a device shows is a completion. Where the next one stands for very many
// bytes, we allow the time that they would take on a very slow network.
base::Duration Requests::patience() const noexcept {
  constexpr std::chrono::nanoseconds kPerByte(200);
  base::Duration transfer{};
  for (uint32_t n = 0; n < std::min(queue().in_flight(), (depth_ + 1) / 2); ++n) {
    transfer += queue().unfinished(n).length * kPerByte;
    if (!queue().unfinished(n).has(Entry::kSuppressed)) break;
  }
  return std::max<base::Duration>(transfer, adapter_.transport().settings().dead_peer_time());
}

void Requests::blame_dead_key() noexcept {
  for (uint32_t n = 0; n < queue().in_flight(); ++n) {
    Entry& entry = queue().unfinished(n);
    if (entry.status > Status::kFlushed) return;
    if (!has_live_keys(entry, queue_pair_))
      return queue_pair_.blame(entry, Status::kLocalProtection);
  }
}

void Requests::finish() noexcept {
  finishing_ = true;
  signal_period_ = 1;  // To see all the progress that there is.
  resume();
}

void Requests::stop() noexcept {
  limit_ = depth_ = 0;
  finishing_ = false;
}

// An empty RDMA write needs no key, and the peer's program sees nothing of it.
void Requests::probe() noexcept {
  if (std::exchange(unsignalled_, 0) == 0 || settled()) return;
  ibv_send_wr request{.wr_id = wr_id(queue().finished() + queue().in_flight() - 1) | kProbeBit,
                      .opcode = IBV_WR_RDMA_WRITE,
                      .send_flags = IBV_SEND_SIGNALED};
  if (post(request)) return;
  failed_ = true;
  link_.end_soon(provider::Outcome::kBroken);
}

void Requests::take_any(const ibv_wc& completion) noexcept {
  // Suppressed requests before it are done as well. A probe repeats the last one's position.
  const uint32_t count = (completion.wr_id >> 1) + 1 - queue().finished();
  if (count > queue().in_flight() || failed_) return;
  if (completion.status != IBV_WC_SUCCESS) return take_failure(completion, count);
  retire(count);
  if (waiting_) resume();
}

void Requests::take_failure(const ibv_wc& completion, uint32_t count) noexcept {
  failed_ = true;
  if (completion.wr_id & kProbeBit) {
    retire(count);
  } else if (count > 0) {
    tavor::QueuePair::blame(queue().unfinished(count - 1), status_of(completion.status));
    // It is the first failure, so those before succeeded.
    if (driver_.flushes_exactly) retire(count - 1);
  }
  link_.failed(completion.status);
}

[[gnu::cold, gnu::noinline]] void Requests::refused(Entry& entry, Status status) noexcept {
  // rdma_cm is about to tell how the connection ended.
  if (driver_.refuses_posts_in_close) return link_.failed(IBV_WC_WR_FLUSH_ERR);
  base::log(base::Log::kError, "%s refused a request", adapter_.hardware().name());
  failed_ = true;
  tavor::QueuePair::blame(entry, status);
  link_.end_soon(provider::Outcome::kBroken);
}

void Requests::forget_window() noexcept {
  if (window_) std::exchange(window_, nullptr)->binder = nullptr;
}

}  // namespace verbs
