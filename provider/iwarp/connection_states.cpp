// How a connection starts, what its timer does, and how it ends. Lifecycle decides when.
#include "base/log.hpp"
#include "provider/iwarp/causes.hpp"
#include "provider/iwarp/connection.hpp"

namespace iwarp {
namespace {

using namespace std::chrono_literals;
using provider::Outcome;

/// siw may overlook a first frame that comes very soon after its reply, until more bytes follow.
constexpr uint8_t kRtrRepeatsForSiw = 3;
constexpr base::Duration kRtrInterval = 200ms;
/// Well within the shortest dead_peer_s that a peer can have.
constexpr base::Duration kSignOfLifeInterval = 500ms;
/// How long a request may wait for us to ask whether it is complete.
constexpr base::Duration kCompletionDelay = 10ms;
constexpr int kHostChecksPerDeadPeerTime = 8;

Lifecycle::End end_of(const Socket& socket) noexcept {
  using End = Lifecycle::End;
  if (socket.can_receive()) return End::kNotYet;
  if (socket.failure() == 0) return End::kFin;
  return socket.failure() == ECONNRESET ? End::kReset : End::kFailure;
}

}  // namespace

Lifecycle Connection::first_state(Role role, const Terms& terms, base::Duration patience) noexcept {
  const base::Time now = base::Clock::now();
  if (role == Role::kInitiator) return {State::kOpen, patience, now};
  if (terms.rtr) return {State::kAwaitingRtr, patience, now};
  if (terms.revision == 1) return {State::kAwaitingFirstFrame, patience, now};  // RFC 5044, 7.1.2.
  // siw calls with revision 2 and no RTR, and programs expect that either side may send first.
  return {State::kAwaitingFirstFrame, patience, now, now + provider::kInitiatorsHeadStart};
}

void Connection::attach() noexcept {
  stream_.queue_pair.attach(*this);
  stream_.queue_pair.reached_peer();
  stream_.queue_pair.set_local_port(stream_.socket.local().port());
}

void Connection::establish(Bytes private_data) noexcept {
  stream_.queue_pair.reports_remote_access = stream_.terms.confirms_writes();
  // MPA has no word for RFC 7306, and siw would terminate the connection.
  stream_.queue_pair.peer_has_extensions = !stream_.terms.may_be_siw();
  stream_.queue_pair.established(private_data, stream_.terms.reads_out);
}

void Connection::start_as_initiator(Bytes private_data) noexcept {
  attach();
  const Terms& terms = stream_.terms;
  if (terms.rtr == kWriteRtr && terms.may_be_siw()) rtr_repeats_ = kRtrRepeatsForSiw;
  // Even where no RTR was agreed on, a first frame lets the responder send.
  (terms.rtr == kReadRtr ? framer_.cursor.empty_read : framer_.cursor.empty_write) = true;
  send();
  establish(private_data);
  settle();
}

void Connection::start_as_responder(Bytes reply) noexcept {
  attach();
  // An initiator says nothing between its request and our reply, unless it has given up.
  Socket& socket = stream_.socket;
  const bool waiting = socket.discard_input() == 0 && socket.can_receive();
  if (!waiting || socket.send(reply) != reply.size()) return end(Outcome::kBroken);
  in_flight_ = true;
  if (!stream_.terms.rtr) establish({});
  settle();
}

void Connection::finish() noexcept {
  disconnecting_ = true;
  receiver_.never_stall();
  send();
  settle();
}

// False if the connection is gone.
bool Connection::follow_lifecycle() noexcept {
  const base::Time now = base::Clock::now();
  for (State from = lifecycle_.state(); lifecycle_.step(facts(), now); from = lifecycle_.state()) {
    if (lifecycle_.state() != State::kClosed) {
      enter(lifecycle_.state(), from);
      continue;
    }
    if (lifecycle_.timed_out()) stream_.socket.abandon(ETIMEDOUT);
    end(lifecycle_.outcome());
    return false;
  }
  set_timer(now);
  return true;
}

Lifecycle::Facts Connection::facts() noexcept {
  const Socket& socket = stream_.socket;
  tavor::QueuePair& queue_pair = stream_.queue_pair;
  Lifecycle::Facts facts{
      .terminated = stream_.broken,
      .heard = receiver_.has_heard(),
      .disconnecting = disconnecting_,
      .all_sent = queue_pair.requests().idle() && framer_.idle() && sender_.unsent().empty(),
      .peer_gone = hung_up_ && !wants_input(),
      .messages_wait = receiver_.messages_wait(),
      .end = end_of(socket),
      .progress = receiver_.bytes_read()};
  if (disconnecting_) {
    const size_t unacknowledged = socket.unacknowledged();
    facts.all_acked = unacknowledged <= 1;  // A closed window holds back even a FIN.
    facts.progress += sender_.bytes_written() - unacknowledged;
  } else if (lifecycle_.state() == State::kDraining) {
    facts.progress += queue_pair.receives().refills();
  }
  return facts;
}

void Connection::enter(State state, State from) noexcept {
  switch (state) {
    case State::kOpen:
      if (from == State::kAwaitingRtr) establish({});
      must_send_ = true;
      break;
    case State::kDraining:
      receiver_.drop_reads();
      tracker_.retire_suppressed_writes(sender_.bytes_transmitted());
      tracker_.forget_requests();
      stream_.queue_pair.flush_requests();
      [[fallthrough]];  // Our FIN ends the peer's graceful disconnect.
    case State::kFinWait: stream_.socket.half_close(); break;
    default: break;
  }
}

// The timer may come early, so it is only ever brought forward.
void Connection::set_timer(base::Time now) noexcept {
  base::Time due = lifecycle_.deadline();
  const auto within = [&](base::Duration delay) { due = std::min(due, now + delay); };
  if (in_flight_) within(base::Duration(device_.dead_peer_time()) / kHostChecksPerDeadPeerTime);
  if (lifecycle_.may_send()) {
    if (rtr_repeats_ > 0) within(kRtrInterval);
    // Posts to an SRQ may go to other connections, and then only looking tells us of them.
    const bool may_owe = stream_.queue_pair.shares_receives() || has_untold_refills();
    if (receiver_.state() == Receiver::State::kStalled && may_owe) within(kSignOfLifeInterval);
    // EPOLLOUT does not tell of a socket that has transmitted only some of its bytes.
    if (framer_.cursor.unconfirmed || tracker_.awaits_transmission()) {
      within(std::max(kCompletionDelay, now - sent_at_));
    }
  }
  if (due >= timer_due_) return;
  timer_due_ = due;
  timer_.start(due - now);
}

void Connection::on_timer() noexcept {
  timer_due_ = base::kNever;
  if (in_flight_) check_peer_host();
  if (lifecycle_.may_send()) {
    framer_.await_writes();
    if (owes_rtr_repeat() || owes_sign_of_life()) framer_.cursor.empty_write = true;
    send();
  }
  if (follow_lifecycle()) settle();
}

bool Connection::owes_rtr_repeat() noexcept {
  if (receiver_.has_heard()) rtr_repeats_ = 0;
  if (rtr_repeats_ == 0 || base::Clock::now() - sent_at_ < kRtrInterval) return false;
  --rtr_repeats_;
  return true;
}

bool Connection::has_untold_refills() const noexcept {
  return stream_.queue_pair.receives().refills() != refills_told_;
}

// A peer that we hold back cannot see receives being posted. It may be disconnecting, and would
// give up on us if nothing moved.
bool Connection::owes_sign_of_life() noexcept {
  if (receiver_.state() != Receiver::State::kStalled || !has_untold_refills()) return false;
  refills_told_ = stream_.queue_pair.receives().refills();
  return true;
}

// TCP's keepalive covers only an idle connection. TCP_USER_TIMEOUT would cover the rest, but it
// also ends a connection whose peer is alive and has merely posted no receive.
void Connection::check_peer_host() noexcept {
  Socket& socket = stream_.socket;
  const Socket::Status status = socket.status();
  in_flight_ = !status.closed && socket.unacknowledged() > 0;
  if (!in_flight_ || !status.retrying || status.silence < device_.dead_peer_time()) return;
  socket.abandon(ETIMEDOUT);
  hung_up_ = true;
}

void Connection::end(Outcome outcome) noexcept {
  if (outcome == Outcome::kBroken && stream_.socket.failure() != 0) {
    errno = stream_.socket.failure();
    base::log(base::Log::kError, "a TCP connection has failed: %m");
  }
  tavor::QueuePair& queue_pair = stream_.queue_pair;
  if (outcome == Outcome::kBroken)
    queue_pair.explain(cause_of_end(stream_, lifecycle_.timed_out()));
  close(outcome);
  queue_pair.ended(outcome);
}

void Connection::abort(Outcome outcome) noexcept {
  // Posts that were held back only to share a system call go out as they would have alone.
  if (must_send_) send();
  if (outcome == Outcome::kBroken) stream_.fail({Fault::kLocal});
  close(outcome);
}

void Connection::close(Outcome outcome) noexcept {
  if (outcome == Outcome::kDisconnected) {
    tracker_.retire_suppressed_writes(sender_.bytes_transmitted());
  }
  if (stream_.terminate) {
    base::log(base::Log::kError, "terminating a connection with error %04x",
              static_cast<unsigned>(stream_.terminate->fault));
    sender_.add_terminate(*stream_.terminate);
  }
  watch_.reset();
  LingeringSocket::begin(device_, std::move(stream_.socket), std::move(sender_.unsent()));
  delete this;
}

}  // namespace iwarp
