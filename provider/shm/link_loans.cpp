// A link's loans. It has one at a time, which is answered before the link writes anything that must
// follow it, so the ring can carry whatever the reader declines, and deals with all that is unusual
// or wrong.
#include "provider/shm/device.hpp"

namespace shm {
namespace {

using tavor::Entry;
using tavor::Opcode;

/// Null unless those bytes of an entry lie in one piece of memory that cannot fail.
std::byte* one_piece(const tavor::QueuePair& queue_pair, const Entry& entry, uint32_t offset,
                     uint32_t length) noexcept {
  if (entry.has(Entry::kMayFault) || length > entry.length - offset) return nullptr;
  std::byte* found = nullptr;
  queue_pair.for_each_piece(entry, offset, length, [&](std::byte* piece, size_t size) {
    if (size == length) found = piece;
  });
  return found;
}

}  // namespace

// ---- Lending

/// Lends the next part of a send or a write, if it can. `flags` are those of its last record.
Link::Step Link::lend_request(const Entry& request, uint8_t flags) noexcept {
  const uint32_t rest = request.length - sent_offset_;
  const uint32_t length = memory::next_part(rest, kLongestLoan);
  const bool is_plain = request.opcode == Opcode::kSend || request.opcode == Opcode::kWrite;
  const std::byte* from = is_plain && request.position != declined_request_
                              ? one_piece(*queue_pair_, request, sent_offset_, length)
                              : nullptr;
  return lend(from, {.target = {request.remote_address + sent_offset_, rest, request.remote_key},
                     .length = length,
                     .kind = is_write(request.opcode) ? Kind::kWrite : Kind::kSend,
                     .flags = length == rest ? flags : uint8_t{0}});
}

/// The same for the oldest read, whose key has been checked.
Link::Step Link::lend_response() noexcept {
  const Read& read = reads_.front();
  const uint32_t length = memory::next_part(read.rest.length, kLongestLoan);
  return lend(read.declined ? nullptr : reinterpret_cast<const std::byte*>(read.rest.address),
              {.length = length,
               .kind = Kind::kResponse,
               .flags = length == read.rest.length ? uint8_t{kLast} : uint8_t{0}});
}

Link::Step Link::lend(const std::byte* from, Loan loan) noexcept {
  Lender& lender = channel_->lender();
  if (!from || loan.length < Ways::kShortestLent || lent_ != Lent::kNothing || !lender.can_lend()) {
    return Step::kNothing;
  }
  if (!channel_->ring().has_free_slot()) return Step::kNoRoom;
  loan.address = reinterpret_cast<uintptr_t>(from);
  loan.voucher = lender.lend({from, loan.length}, device_.lenders());
  channel_->write(Kind::kLoan, 0, number_, std::as_bytes(std::span(&loan, 1)), served_);
  note_ack_sent();
  lent_ = loan.kind == Kind::kResponse ? Lent::kResponse : Lent::kRequest;
  lent_length_ = loan.length;
  return Step::kMoved;
}

/// The peer has answered. False if that has ended the link.
bool Link::settle_loan(bool taken) noexcept {
  const Lent lent = std::exchange(lent_, Lent::kNothing);
  if (lent == Lent::kNothing) {
    protocol_error("an answer to no loan");
    return false;
  }
  channel_->schedule(*this, true);
  if (lent == Lent::kResponse) {
    reads_.front().declined = !taken;
    if (taken) responded(lent_length_);
  } else if (Entry& request = *queue_pair_->requests().unissued(); taken) {
    sent_by_loan(request);
  } else {
    declined_request_ = request.position;
  }
  return true;
}

// ---- Borrowing

/// Null if the ring is to bring it.
std::byte* Link::place_for(const Loan& loan) noexcept {
  if (loan.kind == Kind::kResponse) {
    const Entry* read = queue_pair_->oldest_request();
    return read && read->opcode == Opcode::kRead
               ? one_piece(*queue_pair_, *read, response_offset_, loan.length)
               : nullptr;
  }
  if (!backlog_.empty()) return nullptr;
  if (loan.kind == Kind::kSend) {
    const Entry* receive = queue_pair_->claim_receive();
    return receive ? one_piece(*queue_pair_, *receive, received_offset_, loan.length) : nullptr;
  }
  const auto [address, rest, key] = loan.target;
  if (loan.kind != Kind::kWrite || loan.length > rest) return nullptr;
  const memory::Permit permit = queue_pair_->check_remote(key, address, rest, memory::kRemoteWrite);
  return permit && !permit.may_fault ? reinterpret_cast<std::byte*>(address) : nullptr;
}

[[gnu::noinline]] void Link::take_loan(provider::Bytes payload) noexcept {
  const std::optional<Loan> loan = take_body<Loan>(payload);
  if (!loan || loan->length < Ways::kShortestLent || loan->length > kLongestLoan) {
    return protocol_error("a loan of a bad length");
  }
  std::byte* to = place_for(*loan);
  const auto tail = to ? channel_->borrower().pull(*loan, to) : std::nullopt;
  owed_ |= bit(tail ? Kind::kTaken : Kind::kDeclined);
  channel_->schedule(*this, true);
  if (!tail) return;

  // The tail lands last, as if in a record of its own.
  const uint32_t body = loan->length - tail->size();
  const auto [address, rest, key] = loan->target;
  const Record last{{loan->kind, loan->flags, {address + body, rest - body, key}}, *tail};
  device_.lane().note_copied(body);
  if (last.kind == Kind::kResponse) {
    response_offset_ += body;
    return take_response(last);
  }
  if (last.kind == Kind::kWrite) queue_pair_->note_peer_write(body, false);
  (last.kind == Kind::kWrite ? placed_offset_ : received_offset_) += body;
  serve(last);
}

}  // namespace shm
