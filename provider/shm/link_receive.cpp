// A link's receiving side.
#include "provider/shm/link_receive.hpp"

#include "provider/shm/device.hpp"

namespace shm {
namespace {

using tavor::Status;

/// All that a sender's credit allows, and its last two records.
constexpr size_t kLongestBacklog = kOwnCredit + kSharedCredit + 2 * credit_for(kFragment);
static_assert(sizeof(tavor::Backlog<RecordHead>::Item) <= kRecordOverhead);

bool ends_a_message(const RecordHead& request) noexcept {
  return needs_of(static_cast<tavor::Opcode>(request.kind)).receive && request.has(kLast);
}

}  // namespace

[[gnu::flatten]] Link::Taken Link::take(const Record& record, Ack ack, bool may_hold) noexcept {
  // First, because the acknowledgement counts what was taken.
  const bool answers = record.kind == Kind::kTaken;
  if (answers && is_open() && !settle_loans(record.payload)) return Taken::kDone;
  if (is_open() && ack != acknowledged_ && !take_ack(ack)) return Taken::kDone;
  if (!is_open() || record.kind > Kind::kAck) {
    take_control(record);
  } else if (record.kind == Kind::kAck || answers) {
    peer_refills_ += record.has(kRefilled);
  } else if (record.kind == Kind::kLoans) {
    if (!may_hold) return Taken::kNotYet;  // The program is to have its events first.
    take_loans(record);
  } else if (record.kind == Kind::kResponse) {
    take_response(record);
  } else if (!backlog_.empty() || !serve(record)) {
    return may_hold ? hold(record) : Taken::kNotYet;
  }
  return Taken::kDone;
}

void Link::acknowledged() noexcept {
  const uint32_t under_way = sent_.credit - acknowledged_.credit;
  const uint32_t needed = std::min(borrowed_, under_way > kOwnCredit ? under_way - kOwnCredit : 0);
  channel_->credit_lent -= std::exchange(borrowed_, needed) - needed;
  retire_finished();
  if (queue_pair_->requests().unissued() || state_ == State::kFinishing) {
    channel_->schedule(*this, true);
  }
}

/// False if the request must wait for a receive. A bad one ends the link.
bool Link::serve(const Record& request) noexcept {
  switch (request.kind) {
    case Kind::kSend:
    case Kind::kSendInvalidate: return serve_send(request);
    case Kind::kWriteImmediate: return serve_write_immediate(request);
    case Kind::kWrite: serve_write(request); return true;
    default: serve_read(request); return true;
  }
}

bool Link::serve_send(const Record& request) noexcept {
  tavor::Entry* receive = queue_pair_->claim_receive();
  if (!receive) return false;
  const bool fits = request.length() <= receive->length - received_offset_;
  if (!fits || !queue_pair_->scatter(*receive, received_offset_, request.payload,
                                     request.has(kLast))) [[unlikely]] {
    tavor::QueuePair::blame(*receive, fits ? Status::kLocalProtection : Status::kLocalLength);
    refuse(served_.requests + 1, Status::kRemoteResponder);
    return true;
  }
  if (request.kind == Kind::kSendInvalidate && !queue_pair_->invalidate(request.target.key)) {
    refuse(served_.requests + 1, Status::kRemoteAccess);
    return true;
  }
  received_offset_ += request.length();
  if (request.has(kLast)) {
    queue_pair_->received(std::exchange(received_offset_, 0), request.has(kSolicited));
  }
  served(request);
  return true;
}

/// All that is left of the write is checked, so that a bad one touches no byte. False if it is bad.
inline bool Link::place_write(const Record& request, const Target& rest) noexcept {
  if (rest.length == 0) return true;
  const memory::Permit permit =
      queue_pair_->check_remote(rest.key, rest.address, rest.length, memory::kRemoteWrite);
  if (!permit ||
      !memory::store(reinterpret_cast<std::byte*>(rest.address), request.payload.data(),
                     request.length(), request.has(kLast), permit.may_fault, request.payload.way)) {
    refuse(served_.requests + 1, Status::kRemoteAccess);
    return false;
  }
  if (permit.mappable && is_open()) channel_->offer_lease(number_, granted_leases_, rest.key);
  return true;
}

void Link::serve_write(const Record& request) noexcept {
  if (request.length() > request.target.length) {
    return protocol_error("a fragment longer than its write");
  }
  if (!place_write(request, request.target)) return;
  placed_offset_ = request.has(kLast) ? 0 : placed_offset_ + request.length();
  queue_pair_->note_peer_write(request.length(), request.has(kLast));
  served(request);
}

bool Link::serve_write_immediate(const Record& request) noexcept {
  const auto [address, immediate, key] = request.target;
  if (!queue_pair_->claim_receive()) return false;
  if (!place_write(request, {address, request.length(), key})) return true;
  queue_pair_->note_peer_write(request.length(), true);
  queue_pair_->came_with(tavor::Entry::kImmediate, immediate);
  received_offset_ = 0;
  queue_pair_->received(std::exchange(placed_offset_, 0) + request.length(),
                        request.has(kSolicited));
  served(request);
  return true;
}

void Link::serve_read(const Record& request) noexcept {
  if (!is_open()) return served(request);  // Nobody is left to answer.
  if (reads_.size() >= queue_pair_->config().reads_in) {
    return refuse(served_.requests + 1, Status::kRemoteResponder);
  }
  provider::Bytes payload = request.payload;
  const auto operands = take_body<tavor::Operands>(payload);
  if (request.kind != Kind::kRead && !operands) return protocol_error("an atomic with no operands");
  queue_pair_->note_peer_read(request.target.length);
  served(request);
  reads_.push_back({request.target, request.target.length, served_.requests, request.kind,
                    !request.has(kFollows), operands.value_or(tavor::Operands{})});
  transmit();  // Before a later request can fail and end the link.
}

void Link::served(const Record& request) noexcept {
  served(request.kind, request.flags, {request.has(kLast), credit_for(request.length())});
}

[[gnu::noinline]] Link::Taken Link::hold(const Record& request) noexcept {
  const bool first = backlog_.empty();
  if (queue_pair_->drop_unreceived(request.has(kLast))) {
    placed_offset_ = 0;
    served(request);
  } else if (backlog_.bytes() > kLongestBacklog) {
    protocol_error("more than its credit allows");
  } else if (!backlog_.push(request, request.payload)) {
    protocol_error("a message that we have no memory to keep");
  } else {
    waiting_messages_ += ends_a_message(request);
    queue_pair_->record().messages_waiting = waiting_messages_;
    if (first) channel_->count_backlogs(+1);
  }
  return Taken::kHeld;
}

void Link::receives_ready() noexcept {
  if (backlog_.empty()) return;  // The request that parked us is still in the ring.
  while (!backlog_.empty() && serve({backlog_.front().header, backlog_.front().payload()})) {
    if (!queue_pair_) return;
    waiting_messages_ -= ends_a_message(backlog_.front().header);
    queue_pair_->record().messages_waiting = waiting_messages_;
    backlog_.pop();
  }
  if (backlog_.empty() && channel_) channel_->count_backlogs(-1);
  if (is_open()) {
    transmit_soon();
  } else if (waiting_messages_ == 0) {
    end(close_);
  }
}

void Link::take_response(const Record& record) noexcept {
  tavor::Entry* read = queue_pair_->oldest_request();
  if (!read || !has_reply(read->opcode)) return protocol_error("a stray response");
  const uint32_t rest = read->length - response_offset_;
  if (record.length() > rest) return fail(*read, Status::kBadResponse);
  if (!queue_pair_->scatter(*read, response_offset_, record.payload, record.length() == rest)) {
    return fail(*read, Status::kLocalProtection);
  }
  response_offset_ += record.length();
  if (record.length() < rest) return queue_pair_->note_progress();
  response_offset_ = 0;
  queue_pair_->retire(*read);
  acknowledged();
}

}  // namespace shm
