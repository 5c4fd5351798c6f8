// How a link begins and ends.
#include "base/log.hpp"
#include "provider/shm/device.hpp"

namespace shm {
namespace {

namespace cause = provider::cause;
using provider::Outcome;
using tavor::QueuePair;
using tavor::Status;

/// How often a close looks for progress. A quarter of the least dead_peer_s, since the peer may
/// have another setting than ours.
constexpr base::Duration kCheckInterval = std::chrono::milliseconds(500);
constexpr base::Duration kRedialPause = std::chrono::milliseconds(10);

}  // namespace

Link::Link(Device& device, uint32_t peer_reads_in) noexcept
    : peer_reads_in_(peer_reads_in),
      backlog_(device.transport().backlog_pool()),
      device_(device),
      timer_(device.lane().timers(), [this] { on_timer(); }) {
  device_.links().push_back(*this);
}

Link::Link(Device& device, QueuePair& queue_pair, LaneId caller, const Setup& request,
           provider::Bytes private_data)
    : Link(device, request.reads_in) {
  caller_ = caller;
  const Setup answer{.token = request.token, .reads_in = queue_pair.config().reads_in};
  answer_.emplace_back(Kind::kAccept, answer, private_data);
  attach(queue_pair);
  owed_ = bit(Kind::kAccept);
}

Link::Link(Device& device, Channel& channel, uint32_t number, const Setup& answer) noexcept
    : Link(device, answer.reads_in) {
  channel_ = &channel;
  number_ = number;
}

void Link::attach(QueuePair& queue_pair) {
  reads_.reserve(queue_pair.config().reads_in);
  queue_pair_ = &queue_pair;
  queue_pair.attach(*this);
}

void Link::channel_ready(Channel& channel) noexcept {
  timer_.stop();
  try {
    number_ = channel.add(*this);
  } catch (const std::exception&) {
    return no_channel(Outcome::kRefused);
  }
  channel_ = &channel;
  transmit_soon();
}

// The caller waits for an answer that only we can give, so a lack of resources is worth more tries.
void Link::no_channel(Outcome outcome) noexcept {
  if (moved_at_ == base::Time{}) moved_at_ = base::Clock::now();
  const bool gives_up =
      outcome == Outcome::kNextDevice ||
      base::Clock::now() - moved_at_ >= device_.transport().settings().dead_peer_time();
  if (!gives_up) return timer_.start(kRedialPause);
  owed_ = 0;
  end({.outcome = Outcome::kBroken});
}

void Link::open(QueuePair& queue_pair, provider::Bytes private_data) noexcept {
  try {
    attach(queue_pair);
  } catch (const std::bad_alloc&) {
    abort(Outcome::kBroken);
    return queue_pair.ended(Outcome::kRefused);
  }
  establish(private_data);
  owe(Kind::kReady);
}

void Link::establish(provider::Bytes private_data) noexcept {
  state_ = State::kOpen;
  send_header_ = Header(Kind::kSend, kLast, number_);
  queue_pair_->offer_at_once(tavor::Opcode::kSend, kFragment);
  queue_pair_->established(private_data, peer_reads_in_);
}

void Link::owe(Kind kind) noexcept {
  owed_ |= bit(kind);
  if (channel_) transmit_soon();
}

void Link::take_control(const Record& record) noexcept {
  if (!(owed_ & bit(Kind::kAccept))) answer_.clear();
  if (record.kind == Kind::kClose && !close_received_) return take_close(record);
  if (state_ >= State::kDraining) return;  // It crossed our close.
  if (record.kind == Kind::kReady && state_ == State::kAccepting && owed_ == 0) {
    return establish({});
  }
  if (record.kind != Kind::kFinishing || !is_open()) return protocol_error("a record out of turn");
  watch_progress();
}

void Link::take_lease(const Lease& lease, pid_t peer) noexcept {
  if (is_open()) channel_->held_leases().take(held_leases_, lease, peer);
  if (held_leases_ != 0) queue_pair_->offer_at_once(tavor::Opcode::kWrite, kFragment);
}

void Link::take_close(const Record& record) noexcept {
  provider::Bytes payload = record.payload;
  const Close theirs = take_body<Close>(payload).value_or(Close{.outcome = Outcome::kBroken});
  close_received_ = true;
  if (state_ == State::kClosed) return dispose_if_done();
  if (theirs.outcome == Outcome::kDisconnected) return drain(Outcome::kDisconnected);
  if (is_open()) blame(theirs.culprit, theirs.status);
  explain(cause::kPeerBroke);
  end({.outcome = Outcome::kBroken});
}

void Link::blame(uint32_t number, Status status) noexcept {
  if (status != Status::kRemoteAccess && status != Status::kRemoteResponder) return;
  tavor::SendQueue& requests = queue_pair_->requests();
  for (uint32_t n = 0; n < requests.in_flight(); ++n) {
    if (requests.unfinished(n).device_word == number) {
      return QueuePair::blame(requests.unfinished(n), status);
    }
  }
  if (sent_offset_ > 0 && number == sent_.requests + 1) {
    QueuePair::blame(*requests.unissued(), status);
  }
}

void Link::peer_left(Outcome outcome, const char* words) noexcept {
  leave_channel();
  if (!answer_.empty()) {
    // The caller may only have lacked the resources for this channel, and still be waiting.
    owed_ = bit(Kind::kAccept) | (state_ == State::kClosed ? bit(Kind::kClose) : 0);
    return no_channel(Outcome::kRefused);
  }
  if (state_ >= State::kDraining) return dispose_if_done();
  explain(words);
  drain(outcome);
}

/// The peer was told that its sends were done, so they get to find their receives; unless the
/// program is disconnecting by itself.
void Link::drain(Outcome outcome) noexcept {
  if (waiting_messages_ == 0 || state_ != State::kOpen) return end({.outcome = outcome});
  state_ = State::kDraining;
  queue_pair_->flush_requests();
  watch_progress();
  close({.outcome = outcome});
}

void Link::finish() noexcept {
  if (state_ != State::kOpen) return end({.outcome = Outcome::kDisconnected});
  state_ = State::kFinishing;
  transmit_soon();
  if (state_ != State::kFinishing) return;
  watch_progress();
  owe(Kind::kFinishing);
}

void Link::watch_progress() noexcept {
  moved_at_ = base::Clock::now();
  progress_mark_ = progress_mark();
  timer_.start(kCheckInterval);
}

/// Changes whenever anything moves.
uint32_t Link::progress_mark() const noexcept {
  return sent_.credit + acknowledged_.credit + served_.credit + sent_offset_ + response_offset_ +
         queue_pair_->requests().finished() + static_cast<uint32_t>(backlog_.bytes()) +
         (reads_.empty() ? 0 : reads_.front().rest.length) + own_refills_ + peer_refills_;
}

void Link::on_timer() noexcept {
  if (owed_ & bit(Kind::kAccept)) {
    try {
      Dialler* dialler = Dialler::for_name(device_, socket_name(caller_));
      return dialler ? dialler->add(*this) : no_channel(Outcome::kNextDevice);
    } catch (const std::exception&) {
      return no_channel(Outcome::kRefused);
    }
  }
  // Any post to the queue that we wait on is progress, and the peer cannot see it by itself.
  const uint32_t refills = queue_pair_->receives().refills();
  const bool refilled = !backlog_.empty() && std::exchange(own_refills_, refills) != refills;
  if (progress_mark() != progress_mark_) {
    watch_progress();
    if (refilled && is_open()) owe(Kind::kAck);
  } else if (base::Clock::now() - moved_at_ < device_.transport().settings().dead_peer_time()) {
    timer_.start(kCheckInterval);
  } else {
    base::log(base::Log::kError, "a disconnect has made no progress for %u s",
              device_.transport().settings().dead_peer_s);
    explain(cause::kStalled);
    end({.outcome = Outcome::kBroken});
  }
}

void Link::explain(const char* words) noexcept {
  if (queue_pair_) queue_pair_->explain(words);
}

/// Ends for a reason of our own, which the queue pair and the peer both get to see.
void Link::end(const Close& close) noexcept {
  QueuePair* queue_pair = queue_pair_;
  const Outcome outcome = close.outcome;
  let_go(close);
  if (queue_pair) queue_pair->ended(outcome);
}

void Link::fail(tavor::Entry& entry, Status status) noexcept {
  QueuePair::blame(entry, status);
  end({.outcome = Outcome::kBroken});
}

void Link::refuse(uint32_t request, Status status) noexcept {
  explain(status == Status::kRemoteAccess ? cause::kBadKey : cause::kBadRead);
  end({.outcome = Outcome::kBroken, .status = status, .culprit = request});
}

void Link::protocol_error(const char* what) noexcept {
  base::log(base::Log::kError, "a peer on this host sent %s", what);
  explain(cause::kProtocol);
  end({.outcome = Outcome::kBroken});
}

/// Gives up everything but the duty to tell the peer.
void Link::let_go(const Close& close) noexcept {
  const bool had_closed = state_ >= State::kDraining;
  queue_pair_ = nullptr;
  state_ = State::kClosed;
  if (channel_ && !backlog_.empty()) channel_->count_backlogs(-1);
  backlog_.clear();
  if (!(owed_ & bit(Kind::kAccept))) timer_.stop();
  had_closed ? dispose_if_done() : this->close(close);
}

void Link::close(const Close& close) noexcept {
  close_ = close;
  // A caller must have an answer, even if it is too late for us; and our Ack counts what was taken.
  owed_ &= bit(Kind::kAccept) | bit(Kind::kTaken);
  if (channel_) {
    end_loans_and_leases();
    channel_->credit_lent -= std::exchange(borrowed_, 0);
  }
  channel_ || owed_ != 0 ? owe(Kind::kClose) : dispose_if_done();
}

void Link::end_loans_and_leases() noexcept {
  if (std::exchange(lent_, Lent::kNothing) != Lent::kNothing) channel_->lender().recall();
  channel_->end_leases(granted_leases_);
  channel_->held_leases().drop(held_leases_);
}

void Link::leave_channel() noexcept {
  end_loans_and_leases();
  if (!backlog_.empty()) channel_->count_backlogs(-1);
  owed_ = 0;
  std::exchange(channel_, nullptr)->remove(*this, number_);
}

void Link::dispose_if_done() noexcept {
  if (state_ < State::kDraining || owed_ != 0) return;
  if (channel_ && close_received_) leave_channel();
  if (!channel_ && !queue_pair_) device_.bury(*this);
}

}  // namespace shm
