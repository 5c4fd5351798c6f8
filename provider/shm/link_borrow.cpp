// Taking a peer's loans: those that have a plain place to go, up to the first that has not.
#include "provider/shm/device.hpp"

namespace shm {
namespace {

using tavor::Entry;
using tavor::Opcode;

/// Tails land after all bodies, so a later body must not cover an earlier loan's tail.
bool covers_a_tail(const std::byte* body, uint32_t length,
                   std::span<const uintptr_t> tails) noexcept {
  const uintptr_t before = reinterpret_cast<uintptr_t>(body) - memory::kTail + 1;
  return std::ranges::any_of(tails, [&](uintptr_t tail) { return tail - before < length - 1; });
}

}  // namespace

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
  return queue_pair_->one_piece(read, offset, loan.length);
}

/// `receive` is that of the loan before. Only the first is claimed yet.
std::byte* Link::place_for_send(const Loan& loan, size_t nth, const Entry*& receive) noexcept {
  if (nth > 0 && queue_pair_->watch_claims) return nullptr;  // A claim could be refused.
  receive = nth == 0   ? queue_pair_->claim_receive()
            : nth == 1 ? queue_pair_->receives().oldest()
                       : receive->next;
  if (!receive) return nullptr;
  return queue_pair_->one_piece(*receive, nth == 0 ? received_offset_ : 0, loan.length);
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
