// A link's sending side.
#include "provider/memory/atomic.hpp"
#include "provider/shm/device.hpp"

namespace shm {
namespace {

using tavor::Entry;
using tavor::Opcode;
using tavor::Status;

// What one call may do before it lets go of the lock.
constexpr uint32_t kDirectSlice = 1 << 20;
constexpr int kStepsPerCall = 64;

constexpr Kind kind_of(Opcode opcode) { return static_cast<Kind>(opcode); }
static_assert(kind_of(Opcode::kSend) == Kind::kSend &&
              kind_of(Opcode::kSendInvalidate) == Kind::kSendInvalidate);

constexpr Company company_of(bool alone, bool more = false) {
  return more ? Company::kBatch : alone ? Company::kAlone : Company::kStream;
}

}  // namespace

inline bool Link::has_own_credit() const noexcept {
  return sent_.credit - acknowledged_.credit < kOwnCredit;
}

inline bool Link::has_credit() const noexcept {
  return has_own_credit() || channel_->credit_lent < kSharedCredit;
}

/// For the record that is about to be written.
inline void Link::spend_credit(uint32_t length) noexcept {
  records_at_last_request_ = channel_->ring().written() + 1;
  if (!has_own_credit()) {
    borrowed_ += credit_for(length);
    channel_->credit_lent += credit_for(length);
  }
  sent_.credit += credit_for(length);
}

inline uint8_t Link::flags_of_last_record(const Entry& request) const noexcept {
  static_assert(kSolicited == static_cast<uint8_t>(Entry::kSolicited));
  const bool waits = !request.has(Entry::kSuppressed) &&
                     (is_write(request.opcode) || queue_pair_->requests().in_flight() > 0);
  return kLast | (request.flags & kSolicited) | (waits ? kWantsAck : 0);
}

/// All of the request is in the ring.
[[gnu::always_inline]] inline void Link::issued(Entry& request, Kind kind) noexcept {
  request.device_word = ++sent_.requests;
  const bool done = is_send(static_cast<Opcode>(kind)) && queue_pair_->requests().in_flight() == 0;
  queue_pair_->issued(request);
  if (done) queue_pair_->retire(request);
}

/// So much more of a send or a write has gone. `more` if others like it have gone with it.
inline void Link::sent(Entry& request, uint32_t length, bool more) noexcept {
  if ((sent_offset_ += length) < request.length) return queue_pair_->note_progress();
  sent_offset_ = 0;
  is_declined(Lent::kRequests) = false;
  const bool alone =
      sent_.requests == acknowledged_.requests && !queue_pair_->requests().unissued(1);
  channel_->payloads().moved(request.length, company_of(alone, more));
  issued(request, kind_of(request.opcode));
}

void Link::sent_by_loan(Entry& request, bool more) noexcept {
  spend_credit(memory::kTail);  // The peer has served that as a record.
  sent(request, memory::next_part(request.length - sent_offset_, kMostLent), more);
}

/// The same for the answer to the oldest read.
void Link::responded(uint32_t length, bool more) noexcept {
  Read& read = reads_.front();
  read.rest.address += length;
  if ((read.rest.length -= length) > 0) return;
  is_declined(Lent::kResponses) = false;
  channel_->payloads().moved(read.length, company_of(read.is_alone, more));
  reads_.erase(reads_.begin());
}

void Link::retire_finished() noexcept {
  while (Entry* request = queue_pair_->oldest_request()) {
    const auto unacknowledged = static_cast<int32_t>(request->device_word - acknowledged_.requests);
    if (has_reply(request->opcode) || (is_write(request->opcode) && unacknowledged > 0)) return;
    queue_pair_->retire(*request);
  }
}

template <Kind kKind>
[[gnu::always_inline]] inline bool Link::write_inline(Entry& request) noexcept {
  if (!is_inline(kKind, request.length) || !channel_->ring().has_free_slot()) return false;
  const uint32_t length = request.length;
  const auto* payload = reinterpret_cast<const std::byte*>(request.segments()[0].address);
  const Target target{request.remote_address, length, request.remote_key};
  spend_credit(length);
  channel_->ring().write(kKind, flags_of_last_record(request), number_, length, served_,
                         [&](std::byte* body) {
                           memory::copy_short(body + target_size(kKind), payload, length);
                           std::memcpy(body, &target, target_size(kKind));
                         });
  note_ack_sent();
  issued(request, kKind);
  return true;
}

/// For a request of one live segment, which cannot fault. False unless it fits in a free slot.
[[gnu::always_inline]] inline bool Link::try_inline(Entry& request) noexcept {
  if (request.opcode == Opcode::kSend) [[likely]]
    return write_inline<Kind::kSend>(request);
  return request.opcode == Opcode::kWrite && held_leases_ == 0 &&
         write_inline<Kind::kWrite>(request);
}

/// A read or an atomic.
[[gnu::noinline, gnu::flatten]] Link::Step Link::write_read(Entry& request) noexcept {
  const Kind kind = kind_of(request.opcode);
  const Space space =
      channel_->payloads().reserve(kind, kind == Kind::kRead ? 0 : sizeof(tavor::Operands));
  if (!space) return Step::kNoRoom;
  sent_offset_ = 0;  // What direct copies began, it does again.
  std::memcpy(space.data, &request.operands(), space.length);
  spend_credit(space.length);
  const uint8_t follows = queue_pair_->requests().in_flight() > 0 ? kFollows : 0;
  channel_->write(kind, flags_of_last_record(request) | follows, number_, space, served_,
                  {request.remote_address, request.length, request.remote_key});
  note_ack_sent();
  issued(request, kind);
  return Step::kMoved;
}

/// The next part of a send or a write.
[[gnu::noinline, gnu::flatten]] Link::Step Link::write_fragment(Entry& request) noexcept {
  const Kind kind = kind_of(request.opcode);
  const uint32_t rest = request.length - sent_offset_;
  PayloadWriter& payloads = channel_->payloads();
  if (payloads.lends(request.length)) {
    if (const Step step = lend_requests(); step != Step::kNothing) return step;
  }
  Space space = payloads.reserve(kind, rest);
  if (!space) return Step::kNoRoom;
  const memory::Copy way = payloads.choose_way(space, request.length);
  std::byte* to = space.data;
  bool copied = true;
  const auto copy = [&](const std::byte* piece, size_t size) {
    copied &= memory::load(to, piece, size, request.has(Entry::kMayFault), way);
    to += size;
  };
  if (!queue_pair_->for_each_piece(request, sent_offset_, space.length, copy) || !copied)
      [[unlikely]] {
    fail(request, Status::kLocalProtection);
    return Step::kMoved;
  }
  Target target{request.remote_address + sent_offset_, rest, request.remote_key};
  const bool last = space.length == rest;
  if (last && kind == Kind::kWriteImmediate) target.length = request.operands().value;
  const Kind plain = is_write(request.opcode) ? Kind::kWrite : Kind::kSend;
  spend_credit(space.length);
  channel_->write(last ? kind : plain, last ? flags_of_last_record(request) : 0, number_, space,
                  served_, target);
  note_ack_sent();
  device_.lane().note_copied(space.length);
  sent(request, space.length);
  return Step::kMoved;
}

/// Whether a direct copy would overtake none of the requests that we have written.
inline bool Link::is_all_served() noexcept {
  return sent_ == acknowledged_ || channel_->has_served(records_at_last_request_);
}

/// The next part of a write or a read under a lease. Nothing if the ring is to carry it.
[[gnu::noinline]] std::optional<Link::Step> Link::copy_directly(Entry& request) noexcept {
  HeldLeases& leases = channel_->held_leases();
  const HeldLeases::View* view =
      leases.find(held_leases_, {request.remote_address, request.length, request.remote_key},
                  needs_of(request.opcode).right);
  if (!view || request.has(Entry::kMayFault) ||
      (request.opcode == Opcode::kRead && peer_reads_in_ == 0)) {
    return std::nullopt;
  }
  if (queue_pair_->oldest_request()) return Step::kNothing;  // Its answer will come.
  if (!is_all_served()) return std::nullopt;

  const uint32_t length = memory::next_part(request.length - sent_offset_, kDirectSlice);
  const HeldLeases::Result result = leases.copy(*view, *queue_pair_, request, sent_offset_, length);
  if (result == HeldLeases::Result::kEnded) return std::nullopt;
  if (result == HeldLeases::Result::kLocalKeyDied) {
    fail(request, Status::kLocalProtection);
  } else if ((sent_offset_ += length) == request.length) {
    sent_offset_ = 0;
    queue_pair_->issued(request);
    queue_pair_->retire(request);
  }
  device_.lane().note_copied(length);
  return Step::kMoved;
}

/// Takes one step with the request whose turn it is, by the quickest way that it can go.
[[gnu::always_inline]] inline Link::Step Link::issue(Entry& request) noexcept {
  if (lent_ == Lent::kRequests) return lend_requests();
  if (held_leases_ != 0 && (request.opcode == Opcode::kWrite || request.opcode == Opcode::kRead)) {
    if (const std::optional<Step> step = copy_directly(request)) return *step;
  }
  if (!has_credit()) [[unlikely]]
    return Step::kNothing;  // An acknowledgement will come.
  if (request.segment_count == 1 && !request.has(Entry::kMayFault) &&
      queue_pair_->is_live(request, request.segments()[0]) && try_inline(request)) {
    return Step::kMoved;
  }
  return has_reply(request.opcode) ? write_read(request) : write_fragment(request);
}

[[gnu::flatten]] bool Link::send_at_once(provider::Bytes message) noexcept {
  const auto length = static_cast<uint32_t>(message.size());
  if (!takes_requests()) [[unlikely]]
    return false;
  Channel& channel = *channel_;
  if (!is_inline(Kind::kSend, length) || !has_credit() || !channel.ring().has_free_slot()) {
    return send_whole(message);
  }
  spend_credit(length);
  ++sent_.requests;
  note_ack_sent();
  channel.ring().write(send_header_, length, served_,
                       [&](std::byte* body) { memory::copy_short(body, message.data(), length); });
  channel.notify();
  return true;
}

/// The same for any message that one record can carry.
[[gnu::noinline, gnu::flatten]] bool Link::send_whole(provider::Bytes message) noexcept {
  PayloadWriter& payloads = channel_->payloads();
  Space space = has_credit() && !payloads.lends(message.size())
                    ? payloads.reserve_whole(message.size())
                    : Space{};
  if (!space) return false;
  spend_credit(space.length);
  const bool alone = sent_.requests++ == acknowledged_.requests;
  note_ack_sent();
  memory::copy(space.data, message.data(), space.length, payloads.choose_way(space, space.length));
  channel_->write(Kind::kSend, kLast, number_, space, served_);
  channel_->notify();
  payloads.moved(space.length, company_of(alone));
  device_.lane().note_copied(space.length);
  return true;
}

[[gnu::flatten]] bool Link::write_at_once(provider::Bytes bytes, uint64_t address,
                                          memory::Key key) noexcept {
  if (!takes_requests()) return false;
  HeldLeases& leases = channel_->held_leases();
  const Target target{address, static_cast<uint32_t>(bytes.size()), key};
  const HeldLeases::View* view = leases.find(held_leases_, target, memory::kRemoteWrite);
  if (!view || !is_all_served()) return false;
  if (bytes.size() > memory::kTail) device_.lane().note_copied(bytes.size());
  return leases.write(*view, address, bytes);
}

[[gnu::flatten]] void Link::doorbell(Entry& posted) noexcept {
  const bool is_plain = takes_requests() && posted.segment_count == 1 &&
                        !(posted.flags & (Entry::kFenced | Entry::kMayFault)) &&
                        queue_pair_->requests().is_next(posted) && has_credit();
  is_plain&& try_inline(posted) ? channel_->notify() : issue_posted(posted);
}

[[gnu::noinline, gnu::flatten]] void Link::issue_posted(Entry& posted) noexcept {
  if (state_ != State::kOpen) [[unlikely]]
    return queue_pair_->flush_requests();
  if (queue_pair_->next_request() != &posted || owed_ != 0) [[unlikely]]
    return transmit_soon();
  Channel& channel = *channel_;
  const uint32_t records = channel.ring().written();
  issue(posted);
  if (channel.ring().written() != records) [[likely]]
    channel.notify();
  if (is_open() && queue_pair_->requests().unissued()) [[unlikely]]
    transmit_soon();
}

/// For any caller but the channel's own loop.
[[gnu::noinline]] void Link::transmit_soon() noexcept {
  transmit();
  if (base::ListHook<Channel>::is_linked()) device_.poller().schedule(*channel_);
}

bool Link::transmit() noexcept {
  Channel& channel = *channel_;
  bool moved = false;
  bool more = true;
  for (int steps = 0; more && steps < kStepsPerCall; ++steps) {
    const uint32_t records = channel.ring().written();
    Step step = owed_ != 0 ? write_control() : Step::kNothing;
    // Responses and requests take turns, so that neither starves the other.
    if (step == Step::kNothing && is_open()) {
      if (!reads_.empty()) step = lent_ == Lent::kResponses ? lend_responses() : write_response();
      if (step != Step::kNoRoom && is_open()) step = std::max(step, write_requests());
      if (step == Step::kNothing) step = write_ack();
    }
    if (records != channel.ring().written()) {
      moved = true;
      channel.notify();
    } else if (step == Step::kMoved) {  // A direct copy, which may have been long.
      moved = true;
      if (sent_offset_ > 0) break;
    }
    if (step == Step::kNoRoom) break;
    more = step == Step::kMoved;
  }
  base::ListHook<Channel>::unlink();
  if (more && channel_) channel.schedule(*this, false);
  return moved;
}

Link::Step Link::write_control() noexcept {
  const auto kind = static_cast<Kind>(std::countr_zero(owed_));
  const provider::Bytes payload = kind == Kind::kClose   ? std::as_bytes(std::span(&close_, 1))
                                  : kind == Kind::kTaken ? std::as_bytes(std::span(&settlement_, 1))
                                  : kind == Kind::kAccept ? answer_.front().payload()
                                                          : provider::Bytes();
  if (!channel_->write(kind, kind == Kind::kAck ? kRefilled : 0, number_, payload, served_)) {
    return Step::kNoRoom;
  }
  note_ack_sent();
  if (kind == Kind::kTaken) settlement_.taken = 0;
  owed_ &= ~bit(kind);
  dispose_if_done();
  return Step::kMoved;
}

Link::Step Link::write_response() noexcept {
  const auto& [rest, length, number, kind, is_alone, operands] = reads_.front();
  if (kind != Kind::kRead) return write_atomic_responses();
  const memory::Permit permit =
      rest.length == 0
          ? memory::Permit{}
          : queue_pair_->check_remote(rest.key, rest.address, rest.length, memory::kRemoteRead);
  if (permit.mappable) channel_->offer_lease(number_, granted_leases_, rest.key);
  PayloadWriter& payloads = channel_->payloads();
  if (payloads.lends(length)) {
    if (const Step step = lend_responses(); step != Step::kNothing) return step;
  }
  Space space = permit ? payloads.reserve(Kind::kResponse, rest.length) : Space{};
  if (permit && !space) return Step::kNoRoom;
  if (!permit ||
      !memory::load(space.data, reinterpret_cast<const std::byte*>(rest.address), space.length,
                    permit.may_fault, payloads.choose_way(space, length))) {
    refuse(number, Status::kRemoteAccess);
    return Step::kMoved;
  }
  channel_->write(Kind::kResponse, space.length == rest.length ? kLast : 0, number_, space,
                  served_);
  note_ack_sent();
  device_.lane().note_copied(space.length);
  responded(space.length);
  return Step::kMoved;
}

/// All that are first in line, so that they share one notice to the peer.
[[gnu::flatten]] Link::Step Link::write_atomic_responses() noexcept {
  auto next = reads_.begin();
  for (; next != reads_.end() && next->kind != Kind::kRead && channel_->ring().has_free_slot();
       ++next) {
    const auto& [target, length, number, kind, is_alone, operands] = *next;
    const bool allowed =
        queue_pair_->check_atomic(target.key, target.address) == memory::Denial::kNone;
    if (!allowed || target.address % memory::kAtomicSize != 0) {
      refuse(number, allowed ? Status::kRemoteResponder : Status::kRemoteAccess);
      return Step::kMoved;
    }
    const auto atomic = kind == Kind::kFetchAdd
                            ? memory::Atomic::add(operands.value)
                            : memory::Atomic::swap(operands.compare, operands.value);
    const uint64_t old = atomic.apply(target.address);
    if (next != reads_.begin()) channel_->ring().claim_ahead();
    channel_->ring().write(Kind::kResponse, kLast, number_, sizeof old, served_,
                           [&](std::byte* body) { std::memcpy(body, &old, sizeof old); });
    note_ack_sent();
  }
  if (next == reads_.begin()) return Step::kNoRoom;
  reads_.erase(reads_.begin(), next);
  return Step::kMoved;
}

Link::Step Link::write_requests() noexcept {
  Step step = Step::kNothing;
  for (int count = 0; count < kStepsPerCall; ++count) {
    Entry* request = queue_pair_->next_request();
    if (!request) break;
    const bool is_short = is_inline(Kind::kSend, request->length);
    step = std::max(step, issue(*request));
    // Short ones that piled up while the ring was full go together.
    if (step != Step::kMoved || !is_short || !is_open() ||
        queue_pair_->requests().is_next(*request)) {
      break;
    }
    channel_->ring().claim_ahead();
  }
  return step;
}

/// What is left when no request can move: an acknowledgement, or the end of a graceful disconnect.
Link::Step Link::write_ack() noexcept {
  const bool finished =
      state_ == State::kFinishing && queue_pair_->requests().idle() && reads_.empty();
  if (!finished && !ack_due_) return Step::kNothing;
  // The close must be in the ring before the program hears of it, and perhaps exits.
  if (!channel_->ring().has_free_slot()) return Step::kNoRoom;
  if (finished) {
    end({.outcome = provider::Outcome::kDisconnected});
  } else {
    channel_->write(Kind::kAck, 0, number_, provider::Bytes{}, served_);
    note_ack_sent();
  }
  return Step::kMoved;
}

}  // namespace shm
