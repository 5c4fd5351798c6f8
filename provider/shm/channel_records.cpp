// A channel's data path: moving records, and telling the peer of them.
#include "provider/shm/device.hpp"
#include "provider/shm/link_receive.hpp"

namespace shm {
namespace {

// One round ends after about this much, so that the program gets its events while they are warm.
constexpr uint32_t kRoundBudget = 64 << 10;
constexpr uint32_t kBudgetPerRecord = Link::kLongestOfARun;
// A reader that finds no more than this is right behind its writer.
constexpr uint32_t kRoundOnTheHeels = 4 * kBudgetPerRecord;
// A barrier costs about as much as the fences of so many records, and interrupts other processes.
constexpr uint32_t kRecordsForBarrier = 1024;

}  // namespace

// ---- Being told, and telling the peer

void Channel::start_polling() noexcept {
  polled_ = true;
  read_when_polled_ = in_.read();
  ours_.control.attention.store(Attention::kPolling, std::memory_order_relaxed);
}

void Channel::consider_steady() noexcept {
  if (steady_ || in_.read() - read_when_polled_ < kRecordsForBarrier) return;
  steady_ = theirs_.control.takes_barriers.load(std::memory_order_relaxed);
  if (steady_) ours_.control.attention.store(Attention::kSteady, std::memory_order_relaxed);
}

bool Channel::stop_polling() noexcept {
  polled_ = false;
  rhythm_.end_head_start();
  ours_.control.attention.store(Attention::kDoorbell, std::memory_order_relaxed);
  return std::exchange(steady_, false);
}

bool Channel::is_quiet() noexcept {
  if (has_output()) ours_.control.wants_room.store(true, std::memory_order_relaxed);
  // Pairs with the fence in notify_slowly(), and with this one on the other side.
  base::full_fence();
  if (theirs_.control.wants_room.load(std::memory_order_relaxed)) announce_room();
  return is_lost() || !(in_.has_record() || (has_output() && payloads_out_.has_room()));
}

void Channel::announce_room() noexcept {
  if (theirs_.control.wants_room.exchange(false)) ring_doorbell();
}

void Channel::notify_slowly() noexcept {
  if (is_streaming()) out_.claim_ahead();
  const std::atomic<Attention>& attention = theirs_.control.attention;
  if (attention.load(std::memory_order_relaxed) == Attention::kSteady) return;
  // Pairs with the fence in is_quiet(): either it sees the record, or we see that it must be told.
  base::full_fence();
  if (attention.load(std::memory_order_relaxed) == Attention::kDoorbell) ring_doorbell();
}

[[gnu::noinline]] void Channel::ring_doorbell() noexcept {
  auto& doorbell = their_doorbell_.as<Doorbell>();
  const uint64_t bit = uint64_t{1} << theirs_.control.doorbell_bit % Doorbell::kBits;
  if (!(doorbell.rung.load() & bit)) doorbell.rung.fetch_or(bit);
  // Pairs with Poller::arm.
  const uint32_t sleep = doorbell.sleep.load();
  if (sleep != 0 && std::exchange(sleep_ended_, sleep) != sleep) signal_eventfd(wake_);
}

// ---- Moving records

bool Channel::work() noexcept {
  const bool sent = has_output() && transmit();
  Header header;
  if (!in_.peek(header)) return sent;
  return (rhythm_.expects_lone(out_.written()) ? receive_lone(header) : receive()) || sent;
}

inline void Channel::transmit_urgent() noexcept {
  if (!urgent_) [[likely]]
    return;
  urgent_ = false;
  transmit();
}

[[gnu::noinline]] bool Channel::transmit() noexcept {
  bool worked = has_notices_ && write_notices();
  // A link that has more to do goes to the back. When the ring is full, the rest keep their turn.
  const Link* last = pending_.empty() ? nullptr : &pending_.back();
  for (bool more = last; more && !pending_.empty();) {
    Link& link = pending_.front();
    const bool moved = link.transmit();
    worked |= moved;
    if (!moved && link.base::ListHook<Channel>::is_linked()) {
      link.base::ListHook<Channel>::unlink();
      pending_.push_front(link);
      break;
    }
    more = &link != last;
  }
  return worked;
}

bool Channel::write(Kind kind, uint8_t flags, uint32_t link, provider::Bytes payload,
                    Ack ack) noexcept {
  const Space space = payloads_out_.reserve(kind, payload.size());
  if (!space) return false;
  std::ranges::copy(payload, space.data);
  write(kind, flags, link, space, ack);
  if (kind == Kind::kAck) rhythm_.wrote_ack();
  return true;
}

/// As Link::take_sends(). Nothing unless `first` is of a send that is all in one record.
template <uint32_t kMost>
inline uint32_t Channel::take_sends(Header first) noexcept {
  Link* link = first.ends(Kind::kSend) ? link_numbered(first.link()) : nullptr;
  if (!link) return 0;
  if (is_inline(Kind::kSend, first.length())) [[likely]] {
    return kMost == 1 ? link->take_sends<true, 1>(in_, payloads_in_, first)
                      : take_sends_apart<true, kMost>(*link, first);
  }
  return first.length() > Link::kLongestOfARun ? take_sends_apart<false, 1>(*link, first)
                                               : take_sends_apart<false, kMost>(*link, first);
}

/// A function of its own has all the registers for its loop.
template <bool kInline, uint32_t kMost>
[[gnu::noinline, gnu::flatten]] uint32_t Channel::take_sends_apart(Link& link,
                                                                   Header first) noexcept {
  return link.take_sends<kInline, kMost>(in_, payloads_in_, first);
}

// An answer is seen sooner from a short loop than from the program's next poll.
[[gnu::flatten]] bool Channel::await_answer(bool alone) noexcept {
  payloads_in_.prefetch_next();
  payloads_out_.warm_up();
  Header header;
  for (unsigned looks = alone ? rhythm_.looks_for_answer() : 0; looks > 0; --looks) {
    if (in_.peek(header)) return receive_lone(header);
  }
  return false;
}

// A look at the next slot would miss the cache, and the slot for our answer can be on its way while
// the program posts that. Without the two, a short message takes 6 to 30% longer.
[[gnu::noinline, gnu::flatten]] bool Channel::receive_lone(Header header) noexcept {
  if (header.kind() == Kind::kAck) return receive();
  if (take_sends<1>(header) == 0) {
    if (take(header, true) == Link::Taken::kNotYet) return false;
    in_.consume();
  }
  out_.prefetch_next();
  payloads_out_.prefetch_next();
  in_.publish();
  rhythm_.read(out_.written(), false);
  transmit_urgent();
  return true;
}

[[gnu::noinline, gnu::flatten]] bool Channel::receive() noexcept {
  uint32_t spent = 0;
  bool delivered = false;
  bool only_acks = true;
  for (Header header; spent < kRoundBudget && in_.peek(header);) {
    const uint32_t cost = std::max(header.length(), kBudgetPerRecord);
    if (cost > kBudgetPerRecord) in_.prefetch(2);  // It comes while a long payload is copied.
    uint32_t count = take_sends<kRoundBudget / kBudgetPerRecord>(header);
    if (count > 0) [[likely]] {
      delivered = true;
    } else {
      // If this round has given the program something, it may well post more receives before the
      // next: copying to a backlog can wait until then.
      const Link::Taken taken = take(header, !delivered);
      if (taken == Link::Taken::kNotYet) break;
      delivered |= taken == Link::Taken::kDone;
      in_.consume();
      count = 1;
    }
    spent += count * cost;
    only_acks &= header.kind() == Kind::kAck;
  }
  in_.publish();  // Once, because a writer that waits for room keeps taking that line away.
  if (!only_acks) {
    device_.lane().note_copied(spent);
    if (rhythm_.read(out_.written(), spent <= kRoundOnTheHeels) && polled_) {
      rhythm_.give_head_start(base::Clock::now());
    }
  }
  transmit_urgent();
  return spent > 0;
}

[[gnu::noinline]] Link::Taken Channel::take(Header header, bool may_hold) noexcept {
  const Kind kind = header.kind();
  const Record record{{kind, header.flags(), in_.target()},
                      payloads_in_.find(in_, kind, header.length())};
  if (!record.payload.data()) distrust("a payload that is out of bounds");
  if (state_ == State::kDistrusted) return Link::Taken::kNotYet;
  Link* link = kind <= Kind::kClose ? link_numbered(header.link()) : nullptr;
  if (link) [[likely]]
    return link->take(record, in_.ack(), may_hold);
  if (kind == Kind::kDatagram) return take_datagram(record, header.link(), may_hold);
  try {
    take_notice(record, header.link());
  } catch (const std::bad_alloc&) {
    distrust("a request that we have no memory to answer");
  }
  return Link::Taken::kDone;
}

}  // namespace shm
