// What goes wrong on a link, and how it ends.
#include "provider/verbs/link.hpp"

#include "base/log.hpp"
#include "base/uncancellable.hpp"
#include "provider/verbs/adapter.hpp"

namespace verbs {
namespace {

using namespace std::chrono_literals;
using provider::Outcome;
using tavor::Status;

// For so long the kernel may repeat a disconnect request that the peer has not answered.
constexpr base::Duration kLinger = 30s;

// Drivers disagree on the status of a bad buffer and of a short one, so we look for ourselves.
Status receive_failure(const tavor::QueuePair& queue_pair, const tavor::Entry& entry,
                       ibv_wc_status status) noexcept {
  if (status == IBV_WC_WR_FLUSH_ERR) return Status::kFlushed;
  if (!has_live_keys(entry, queue_pair)) return Status::kLocalProtection;
  switch (status) {
    case IBV_WC_LOC_LEN_ERR:
    case IBV_WC_LOC_QP_OP_ERR:
    case IBV_WC_REM_INV_REQ_ERR: return Status::kLocalLength;
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR: return Status::kLocalProtection;
    default: return Status::kFlushed;
  }
}

}  // namespace

void Link::take_any_receive(const ibv_wc& completion) noexcept {
  if (completion.status != IBV_WC_SUCCESS || !delivering_) return take_unusual_receive(completion);
  tavor::Entry* entry = receives_->reclaim(completion.wr_id);
  if (!entry) return;
  if (queue_pair_.claim_lent(*entry)) {
    if (completion.wc_flags & with_value_) {
      const bool immediate = completion.wc_flags & IBV_WC_WITH_IMM;  // The two share a field.
      queue_pair_.came_with(immediate ? tavor::Entry::kImmediate : tavor::Entry::kInvalidated,
                            completion.imm_data);
    }
    queue_pair_.received(completion.byte_len, !listener_);
  } else {
    delivering_ = false;
  }
  receives_->refill();
}

void Link::take_unusual_receive(const ibv_wc& completion) noexcept {
  if (state_ < State::kEstablished) return take_early(completion);
  if (hold_.running()) {
    if (completion.status != IBV_WC_SUCCESS) requests_->stop();
    end_hold();
    return take(completion);
  }
  const bool first = std::exchange(delivering_, false);
  // The rest of a queue pair's own receives go back together, in their order.
  tavor::Entry* entry = first || receives_->srq() ? receives_->reclaim(completion.wr_id) : nullptr;
  if (entry && first) {
    tavor::QueuePair::blame(*entry, receive_failure(queue_pair_, *entry, completion.status));
    queue_pair_.claim_lent(*entry);
    receives_->refill();
  } else if (entry) {
    receives_->put_back(*entry);
  }
  if (completion.status != IBV_WC_SUCCESS) failed(completion.status);
}

void Link::take_early(const ibv_wc& completion) noexcept {
  if (state_ == State::kAccepting && early_.empty()) take(IBV_EVENT_COMM_EST);
  try {
    early_.push_back(completion);
  } catch (const std::bad_alloc&) {
    give_up("keeping an early message", ENOMEM);
  }
}

void Link::replay_early() noexcept {
  for (const ibv_wc& completion : std::exchange(early_, {})) take(completion);
}

void Link::take(ibv_event_type event) noexcept {
  if (state_ == State::kLingering) return;
  if (event == IBV_EVENT_QP_LAST_WQE_REACHED) {
    saw_last_wqe_ = true;
    failed(IBV_WC_WR_FLUSH_ERR);
  } else if (event == IBV_EVENT_COMM_EST) {
    // Traffic proves the connection, should the handshake's last message be lost.
    if (state_ != State::kAccepting || adapter_.hardware().is_iwarp()) return;
    const base::Uncancellable uncancellable;
    rdma_notify(id(), event);
  } else {
    base::log(base::Log::kError, "a connection broke: %s", ibv_event_type_str(event));
    queue_pair_.explain(ibv_event_type_str(event));
    end_soon(Outcome::kBroken);
  }
}

void Link::failed(ibv_wc_status status) noexcept {
  if (status != IBV_WC_WR_FLUSH_ERR) {
    base::log(base::Log::kError, "a transfer failed: %s", ibv_wc_status_str(status));
    if (state_ != State::kLingering) queue_pair_.explain(ibv_wc_status_str(status));
    return end_soon(Outcome::kBroken);
  }
  requests_->stop();
  if (state_ != State::kEstablished) return;
  if (!adapter_.hardware().is_iwarp()) return end_soon(Outcome::kBroken);
  // iWARP flushes in an orderly close too, and rdma_cm reports every close.
  if (!timer_.running()) break_after(adapter_.transport().settings().dead_peer_time());
}

void Link::end_soon(Outcome outcome) noexcept {
  if (state_ == State::kLingering || verdict_) return;
  verdict_ = outcome;
  requests_->stop();
  timer_.start({});
}

void Link::break_after(base::Duration delay) noexcept {
  if (!verdict_) timer_.start(delay);
}

void Link::timer_expired() noexcept {
  if (state_ == State::kLingering) {
    delete this;
  } else if (verdict_ == Outcome::kDisconnected && adapter_.hardware().is_iwarp()) {
    close_half();
  } else {
    end(verdict_.value_or(Outcome::kBroken));
  }
}

// Completed sends may still be on their way, and the error state would reset the connection.
void Link::close_half() noexcept {
  state_ = State::kClosing;
  verdict_.reset();
  rdma_disconnect(id());
  break_after(adapter_.transport().settings().dead_peer_time());
}

void Link::await_bind() noexcept {
  adapter_.await([this] { return requests_->settled(); });
  requests_->forget_window();
}

void Link::end(Outcome outcome) noexcept {
  const bool connected = is_connected();
  stop(outcome);
  if (connected && verdict_ == Outcome::kBroken) outcome = Outcome::kBroken;
  tavor::QueuePair& queue_pair = queue_pair_;
  leave(connected);
  queue_pair.ended(outcome);
}

void Link::abort(Outcome outcome) noexcept {
  const base::Uncancellable uncancellable;
  const bool connected = is_connected();
  stop(outcome);
  leave(connected);
}

// Takes the queues from the device, with every completion that it still has for them.
void Link::stop(Outcome outcome) noexcept {
  const bool established = std::exchange(state_, State::kStopping) == State::kEstablished;
  const Hardware& hardware = adapter_.hardware();
  requests_->stop();
  receives_->stop();
  replay_early();

  // Only the error state is sure to end all access to memory at once. On iWARP it also resets the
  // connection, which is how the peer learns of a break; so an orderly close goes out before it.
  // InfiniBand has no way to tell the two apart.
  if (established && hardware.is_iwarp() && outcome == Outcome::kDisconnected) {
    rdma_disconnect(id());
  }
  ibv_qp_attr error{.qp_state = IBV_QPS_ERR};
  ibv_modify_qp(qp(), &error, IBV_QP_STATE);
  if (established && !hardware.is_iwarp()) rdma_disconnect(id());

  // Only the flush tells the fate of unsignalled requests, and returns an SRQ's buffer. Neither
  // needs the peer, and most drivers drop what is not polled before the queue pair goes.
  if (hardware.driver().flushes_exactly) {
    requests_->probe();
    adapter_.await([this] { return requests_->settled(); });
  }
  if (established && receives_->srq()) {
    adapter_.await_last_receive([this] { return saw_last_wqe_; });
  }
  adapter_.catch_up();
  if (!held_by_kernel_) handles_->qp.reset();
  adapter_.completions().drain();
  adapter_.completions().links().remove(*this);

  if (verdict_ == Outcome::kBroken) requests_->blame_dead_key();
  requests_.reset();
  if (!qp()) handles_->free_queues();
  receives_.reset();
}

void Link::Handles::free_queues() noexcept {
  request_room.reset();
  receive_room.reset();
  srq.reset();
  pd.reset();
}

// The link stays until its id's last event, if one is due.
void Link::leave(bool was_connected) noexcept {
  state_ = State::kLingering;
  timer_.stop();
  hold_.stop();
  if (held_by_kernel_) return;
  was_connected && !peer_left_ ? timer_.start(kLinger) : delete this;
}

}  // namespace verbs
