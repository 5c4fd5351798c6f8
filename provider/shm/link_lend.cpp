// A link's loans. They are answered before the link writes anything else that must follow them. So
// the ring can carry whatever the reader declines, and deals with all that is unusual or wrong.
// A second record of them may be out, which keeps the reader busy while the first is settled.
#include "provider/shm/device.hpp"

namespace shm {

using tavor::Entry;
using tavor::Opcode;

/// Lends the next sends or writes, if it can.
Link::Step Link::lend_requests() noexcept {
  if (!may_lend(Lent::kRequests)) return Step::kNothing;
  Loans loans;
  const Entry* first = queue_pair_->requests().unissued(lent_count_);
  if (!first || first->opcode > Opcode::kWrite || !channel_->payloads().lends(first->length)) {
    return Step::kNothing;
  }
  for (uint32_t nth = lent_count_; const Entry* request = queue_pair_->requests().unissued(nth);
       ++nth) {
    if (request->opcode != first->opcode || (nth > 0 && request->has(Entry::kFenced)) ||
        !Ways::are_alike(request->length, first->length)) {
      break;
    }
    const uint32_t offset = nth == 0 ? sent_offset_ : 0;
    const uint32_t rest = request->length - offset;
    const uint32_t length = memory::next_part(rest, kMostLent);
    const std::byte* from = queue_pair_->one_piece(*request, offset, length);
    const uint8_t last = kLast | (request->flags & kSolicited);
    const Loan loan{.target = {request->remote_address + offset, rest, request->remote_key},
                    .address = reinterpret_cast<uintptr_t>(from),
                    .length = length,
                    .kind = is_write(first->opcode) ? Kind::kWrite : Kind::kSend,
                    .flags = length == rest ? last : uint8_t{0}};
    if (!from || !loans.add(loan)) break;
  }
  return lend(loans, Lent::kRequests);
}

/// The same for the answers to the peer's reads.
Link::Step Link::lend_responses() noexcept {
  const auto reads = std::span(reads_).subspan(lent_ == Lent::kResponses ? lent_count_ : 0);
  if (!may_lend(Lent::kResponses) || reads.empty() ||
      !channel_->payloads().lends(reads[0].length)) {
    return Step::kNothing;
  }
  Loans loans;
  for (const Read& read : reads) {
    if (read.kind != Kind::kRead || !Ways::are_alike(read.length, reads[0].length)) break;
    const auto [address, rest, key] = read.rest;
    const memory::Permit permit =
        queue_pair_->check_remote(key, address, rest, memory::kRemoteRead);
    const uint32_t length = memory::next_part(rest, kMostLent);
    const Loan loan{.address = address,
                    .length = length,
                    .kind = Kind::kResponse,
                    .flags = length == rest ? uint8_t{kLast} : uint8_t{0}};
    if (!permit || permit.may_fault || !loans.add(loan)) break;
  }
  return lend(loans, Lent::kResponses);
}

bool Link::may_lend(Lent what) noexcept {
  if (!channel_->lender().can_lend()) return false;
  if (lent_ == Lent::kNothing) return !is_declined(what);
  // A lease is better still, but must wait until nothing is out.
  return lent_ == what && lent_count_ == followable_ && (held_leases_ | granted_leases_) == 0;
}

Link::Step Link::lend(Loans& loans, Lent what) noexcept {
  if (loans.all().empty()) return Step::kNothing;
  channel_->lender().lend(loans, device_.lenders());
  if (!channel_->write(Kind::kLoans, lent_ == what ? kFollows : 0, number_, loans.payload(),
                       served_)) {
    return Step::kNoRoom;
  }
  note_ack_sent();
  lent_ = what;
  lent_count_ += loans.all().size();
  followable_ = loans.all().back().flags & kLast ? loans.all().size() : 0;
  return Step::kMoved;
}

/// The peer has answered. False if that has ended the link.
bool Link::settle_loans(provider::Bytes payload) noexcept {
  const std::optional<Settlement> answer = take_body<Settlement>(payload);
  if (lent_ == Lent::kNothing || !answer || answer->taken > lent_count_) {
    protocol_error("an answer to loans that were never made");
    return false;
  }
  is_declined(lent_) = answer->taken == 0;
  for (unsigned left = answer->taken; left-- > 0;) {
    if (lent_ == Lent::kResponses) {
      responded(memory::next_part(reads_.front().rest.length, kMostLent), left > 0);
    } else {
      sent_by_loan(*queue_pair_->requests().unissued(), left > 0);
    }
  }
  lent_count_ = answer->stops ? 0 : lent_count_ - answer->taken;
  if (lent_count_ == 0) lent_ = Lent::kNothing;
  channel_->schedule(*this, true);
  return true;
}

}  // namespace shm
