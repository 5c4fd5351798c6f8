// The shared memory between our lane and one other, which carries all links between the two.
#pragma once

#include <vector>

#include "provider/shm/datagram_route.hpp"
#include "provider/shm/link.hpp"
#include "provider/shm/loans.hpp"
#include "provider/shm/payloads.hpp"
#include "provider/shm/poller.hpp"
#include "provider/shm/rhythm.hpp"

namespace shm {

class Connector;
class Request;

enum class Side : uint8_t { kDialler, kAnswerer };

class Channel : public base::ListHook<Poller> {
 public:
  /// Takes the socket, whose end tells of the peer's, and the files of the peer's last message.
  Channel(Device& device, base::Fd socket, Message peer, Side side);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  LaneId peer() const noexcept { return peer_; }
  pid_t peer_process() const noexcept { return peer_process_; }
  /// Of both sides.
  uid_t user() const noexcept { return user_; }
  const base::Address& peer_address() const noexcept { return peer_address_; }

  // ---- For the poller

  /// Does a bounded amount of work, and says whether there was any. `alone` if no other is polled.
  bool progress(bool alone = false) noexcept {
    if (theirs_.control.wants_room.load(std::memory_order_relaxed)) [[unlikely]]
      announce_room();
    if (has_output()) [[unlikely]]
      return work();
    if (Header header; !rhythm_.gives_head_start() && in_.peek(header)) {
      return rhythm_.expects_lone(out_.written()) ? receive_lone(header) : receive();
    }
    rhythm_.found_nothing();
    return rhythm_.awaits_answer(out_.written()) && await_answer(alone);
  }
  /// What progress() will read, so that the cache misses of many cold channels overlap.
  void prefetch() const noexcept {
    __builtin_prefetch(&theirs_.control);
    __builtin_prefetch(links_.data());
    in_.prefetch(0);
    in_.prefetch(1);
  }
  bool is_polled() const noexcept { return polled_; }
  void start_polling() noexcept;
  /// Now and then while it is polled: spares a busy peer its fences.
  void consider_steady() noexcept;
  /// True if a barrier must come before is_quiet().
  [[nodiscard]] bool stop_polling() noexcept;
  uint8_t doorbell_bit() const noexcept { return doorbell_bit_; }
  /// For a channel that is not polled. True if the peer will ring when there is work again.
  bool is_quiet() noexcept;

  // ---- For the device

  /// Whether the peer has hung up or broken the protocol, so that the channel is to be dropped.
  bool is_lost() const noexcept { return state_ != State::kOpen; }
  /// Serves what the peer left in the ring, then tells all that use the channel.
  void wind_up() noexcept;
  void announce_close() noexcept { ours_.control.closed = true; }
  void end_leases_on(memory::Key local_key) noexcept { end_leases(granted_.on_region(local_key)); }

  // ---- For setting links up

  /// A handshake has just shown that both sides are the same user.
  void note_same_user() noexcept;
  /// Whether a connect to that listener may use this channel without a handshake.
  bool leads_to_listener(const base::Address& listener) const noexcept;
  void forget_listeners() noexcept { listeners_.clear(); }
  void add(Connector& connector, const base::Address& listener) noexcept;
  void add(Request& request) noexcept;
  void remove(Request& request) noexcept;
  /// Empties the list.
  void post(Notices& notices) noexcept;
  /// False if the request is in the ring already.
  bool take_back_request(uint64_t token) noexcept;
  /// Gives the link a number.
  uint32_t add(Link& link);
  void remove(Link& link, uint32_t number) noexcept;

  // ---- For links

  RingWriter& ring() noexcept { return out_; }
  PayloadWriter& payloads() noexcept { return payloads_out_; }
  /// Publishes the record whose payload is in `space`.
  [[gnu::always_inline]] void write(Kind kind, uint8_t flags, uint32_t link, const Space& space,
                                    Ack ack, const Target& target = {}) noexcept {
    out_.write(kind, flags, link, space.length, ack, [&](std::byte* body) {
      std::memcpy(body, &target, target_size(kind));
      if (is_inline(kind, space.length)) return;
      std::memcpy(body + target_size(kind), &space.location, sizeof space.location);
    });
    if (!is_inline(kind, space.length)) payloads_out_.wrote(space.length, is_streaming());
  }
  /// The same for a short payload of our own. False if there is no room.
  bool write(Kind kind, uint8_t flags, uint32_t link, provider::Bytes payload, Ack ack) noexcept;
  bool is_streaming() const noexcept { return rhythm_.is_streaming(out_.written()); }
  /// After records have been written.
  void notify() noexcept {
    std::atomic_signal_fence(std::memory_order_seq_cst);  // The peer's barrier is the fence.
    if (out_.is_claim_due() || theirs_.control.attention.load(std::memory_order_relaxed) !=
                                   Attention::kSteady) [[unlikely]] {
      notify_slowly();
    }
  }
  /// From inside progress(): has the link transmit in the next round; or in this one, if `urgent`.
  void schedule(Link& link, bool urgent) noexcept {
    if (!link.base::ListHook<Channel>::is_linked()) pending_.push_back(link);
    urgent_ |= urgent;
  }

  /// Whether the peer has served all requests in our first `records`, so that a direct copy
  /// would overtake none.
  bool has_served(uint32_t records) noexcept {
    return out_.is_read(records) && theirs_.control.backlogs.load(std::memory_order_acquire) == 0;
  }
  void count_backlogs(int change) noexcept { ours_.control.backlogs += change; }
  const std::shared_ptr<Outlet>& outlet();
  Lender& lender() noexcept { return lender_; }
  Borrower& borrower() noexcept { return borrower_; }
  HeldLeases& held_leases() noexcept { return held_; }
  void offer_lease(uint32_t link, LeaseSet& granted, memory::Key remote_key) noexcept;
  void end_leases(LeaseSet leases) noexcept;

  uint32_t heard_in = 0;     // For progress::Crowd.
  uint32_t credit_lent = 0;  // Of kSharedCredit.

 private:
  enum class State : uint8_t { kOpen, kHungUp, kDistrusted };

  bool has_output() const noexcept { return !pending_.empty() || has_notices_; }
  bool work() noexcept;
  bool transmit() noexcept;
  bool write_notices() noexcept;
  void send_notices() noexcept;
  bool await_answer(bool alone) noexcept;
  bool receive_lone(Header header) noexcept;
  void transmit_urgent() noexcept;
  bool receive() noexcept;
  template <uint32_t kMost>
  uint32_t take_sends(Header first) noexcept;
  template <bool kInline, uint32_t kMost>
  uint32_t take_sends_apart(Link& link, Header first) noexcept;
  Link::Taken take(Header header, bool may_hold) noexcept;
  Link* link_numbered(uint32_t number) const noexcept {
    return number < links_.size() ? links_[number] : nullptr;
  }
  Link::Taken take_datagram(const Record& record, uint32_t number, bool may_drop) noexcept;
  void take_notice(const Record& record, uint32_t link);
  void take_connect(const Setup& setup, provider::Bytes private_data);
  void take_accept(uint32_t number, const Setup& setup, provider::Bytes private_data);
  void take_message() noexcept;
  Arena* offer_pool() noexcept;
  void announce_room() noexcept;
  void notify_slowly() noexcept;
  void ring_doorbell() noexcept;
  void distrust(const char* violation) noexcept;

  base::Mapping file_;
  const Half ours_;
  const Half theirs_;
  RingReader in_;
  RingWriter out_;
  base::List<Link, Channel> pending_;  // They have something to transmit.
  std::vector<Link*> links_;           // By number.
  Rhythm rhythm_;
  State state_ = State::kOpen;
  uint32_t read_when_polled_ = 0;
  bool polled_ = false;
  bool steady_ = false;
  bool urgent_ = false;
  bool has_notices_ = false;
  bool owes_recall_ = false;
  PayloadReader payloads_in_;
  PayloadWriter payloads_out_;

  Device& device_;
  const LaneId peer_;
  const base::Address peer_address_;
  const pid_t peer_process_;
  uid_t user_;  // Ours, at the latest handshake.
  const uint32_t parity_;
  uint32_t lowest_free_;  // No number of ours below it is free.
  Notices notices_;
  std::vector<base::Address> listeners_;  // Where the peer was found listening.
  base::List<Connector, Channel> connectors_;
  base::List<Request, Channel> requests_;
  size_t request_count_ = 0;
  GrantedLeases granted_;
  HeldLeases held_;
  Lender lender_;
  Borrower borrower_;
  std::shared_ptr<Outlet> outlet_;

  base::Mapping their_pool_;
  base::Mapping their_doorbell_;
  uint32_t sleep_ended_ = 0;  // The latest of the peer's that we have woken it from.
  base::Fd wake_;
  base::Fd socket_;
  progress::Watch watch_;
  const uint8_t doorbell_bit_;
};

inline bool Poller::progress() noexcept {
  bool worked = false;
  for (Polled& one : std::span(polled_.data(), polled_count_)) {
    if (!one.channel->progress(polled_count_ == 1)) continue;
    one.last_busy = round_;
    worked = true;
  }
  if (doorbell_->rung.load(std::memory_order_relaxed) != 0) [[unlikely]]
    worked |= answer_doorbell();
  if (++round_ % kRoundsPerReview == 0) [[unlikely]]
    review();
  return worked;
}

}  // namespace shm
