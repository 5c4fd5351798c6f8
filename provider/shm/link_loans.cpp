// A link's loans. They are answered before the link writes anything else that must follow them. So
// the ring can carry whatever the reader declines, and deals with all that is unusual or wrong.
// A second record of them may be out, which keeps the reader busy while the first is settled.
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

/// Tails land after all bodies, so a later body must not cover an earlier loan's tail.
bool covers_a_tail(const std::byte* body, uint32_t length,
                   std::span<const uintptr_t> tails) noexcept {
  const uintptr_t before = reinterpret_cast<uintptr_t>(body) - memory::kTail + 1;
  return std::ranges::any_of(tails, [&](uintptr_t tail) { return tail - before < length - 1; });
}

}  // namespace

// ---- Lending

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
    const std::byte* from = one_piece(*queue_pair_, *request, offset, length);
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

// ---- Borrowing

/// Finds places for the first of them, and says how many. The rest are not to be taken.
size_t Link::find_places(std::span<const Loan> loans, std::byte** places) noexcept {
  std::array<uintptr_t, kMostLoans> tails;
  const Entry* receive = nullptr;
  size_t count = 0;
  for (const Loan& loan : loans) {
    std::byte* place = loan.kind == Kind::kResponse ? place_for_response(loan, count)
                       : !backlog_.empty()          ? nullptr
                       : loan.kind == Kind::kSend   ? place_for_send(loan, count, receive)
                                                    : place_for_write(loan);
    if (!place || covers_a_tail(place, loan.length, std::span(tails).first(count))) break;
    tails[count] = reinterpret_cast<uintptr_t>(place) + loan.length - memory::kTail;
    places[count++] = place;
  }
  return count;
}

std::byte* Link::place_for_response(const Loan& loan, size_t nth) noexcept {
  if (nth >= queue_pair_->requests().in_flight()) return nullptr;
  const Entry& read = queue_pair_->requests().unfinished(nth);
  const uint32_t offset = nth == 0 ? response_offset_ : 0;
  const bool ends_it = loan.length == read.length - offset;
  if (read.opcode != Opcode::kRead || ends_it != bool(loan.flags & kLast)) return nullptr;
  return one_piece(*queue_pair_, read, offset, loan.length);
}

/// `receive` is that of the loan before. Only the first is claimed yet.
std::byte* Link::place_for_send(const Loan& loan, size_t nth, const Entry*& receive) noexcept {
  if (nth > 0 && queue_pair_->watch_claims) return nullptr;  // A claim could be refused.
  receive = nth == 0   ? queue_pair_->claim_receive()
            : nth == 1 ? queue_pair_->receives().oldest()
                       : receive->next;
  if (!receive) return nullptr;
  return one_piece(*queue_pair_, *receive, nth == 0 ? received_offset_ : 0, loan.length);
}

std::byte* Link::place_for_write(const Loan& loan) noexcept {
  const auto [address, rest, key] = loan.target;
  if (loan.kind != Kind::kWrite || loan.length > rest) return nullptr;
  const memory::Permit permit = queue_pair_->check_remote(key, address, rest, memory::kRemoteWrite);
  return permit && !permit.may_fault ? reinterpret_cast<std::byte*>(address) : nullptr;
}

[[gnu::noinline]] void Link::take_loans(const Record& record) noexcept {
  if (record.has(kFollows) && settlement_.stops) return;
  Loans loans;
  if (!loans.add(record.payload)) return protocol_error("loans that break the rules");
  std::array<std::byte*, kMostLoans> places;
  std::array<Borrower::Tail, kMostLoans> tails;
  const auto placed = loans.all().first(find_places(loans.all(), places.data()));
  const bool pulled = !placed.empty() && channel_->borrower().pull(loans.voucher(), placed,
                                                                   places.data(), tails.data());
  owed_ |= bit(Kind::kTaken);
  channel_->schedule(*this, true);
  settlement_.stops = !pulled || placed.size() < loans.all().size();
  for (size_t nth = 0; pulled && nth < placed.size() && is_open(); ++nth) {
    ++settlement_.taken;
    land_tail(placed[nth], tails[nth]);
  }
}

/// As if in a record of its own.
void Link::land_tail(const Loan& loan, provider::Bytes tail) noexcept {
  const uint32_t body = loan.length - tail.size();
  const auto [address, rest, key] = loan.target;
  const Record last{{loan.kind, loan.flags, {address + body, rest - body, key}}, tail};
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
