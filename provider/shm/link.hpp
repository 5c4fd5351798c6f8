// One connection over a channel. link.cpp has its states, link_send.cpp and link_receive.cpp its
// two directions, and link_lend.cpp and link_borrow.cpp the payloads that bypass the ring.
#pragma once

#include <vector>

#include "provider/shm/handshake.hpp"
#include "provider/shm/leases.hpp"
#include "provider/shm/notice.hpp"
#include "provider/tavor/backlog.hpp"

namespace shm {

class Loans;
class PayloadReader;
class RingReader;
struct Space;

/// A record's fixed part, copied out of shared memory.
struct RecordHead {
  bool has(Flag flag) const noexcept { return flags & flag; }

  Kind kind;
  uint8_t flags;
  Target target;  // If its kind has one.
};

struct Record : RecordHead {
  uint32_t length() const noexcept { return static_cast<uint32_t>(payload.size()); }

  memory::Source payload;  // Still the peer's.
};

/// Owned by the device. Lives until it has neither a queue pair nor a number on a channel.
class Link final : public provider::Link,
                   public Dialler::Client,
                   public base::ListHook<Device>,
                   public base::ListHook<Channel> {
 public:
  /// The passive side, which accepts `request`. It has no channel until channel_ready().
  Link(Device& device, tavor::QueuePair& queue_pair, LaneId caller, const Setup& request,
       provider::Bytes private_data);
  /// The active side, whose request has had this answer. open() or abort() must follow.
  Link(Device& device, Channel& channel, uint32_t number, const Setup& answer) noexcept;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  void doorbell(tavor::Entry& posted) noexcept override;
  bool send_at_once(provider::Bytes message) noexcept override;
  bool write_at_once(provider::Bytes bytes, uint64_t address, memory::Key key) noexcept override;
  void receives_ready() noexcept override;
  void finish() noexcept override;
  void abort(provider::Outcome outcome) noexcept override { let_go({.outcome = outcome}); }
  std::unique_ptr<datagram::Route> route_to(const base::Address& host,
                                            const datagram::Name& peer) override;

  void channel_ready(Channel& channel) noexcept override;
  void no_channel(provider::Outcome outcome) noexcept override;
  void open(tavor::QueuePair& queue_pair, provider::Bytes private_data) noexcept;
  /// The channel is going.
  void peer_left(provider::Outcome outcome, const char* words) noexcept;

  enum class Taken { kDone, kHeld, kNotYet };  // kHeld also stands for dropped.
  /// A request that must wait is held in the backlog if `may_hold`, and otherwise left alone.
  Taken take(const Record& record, Ack ack, bool may_hold) noexcept;
  static constexpr uint32_t kLongestOfARun = 1024;
  /// The same for the send whose header is `first`, if it is all in one record and finds a receive;
  /// and for short ones like it that follow, up to `kMost`. Says how many it has consumed.
  template <bool kInline, uint32_t kMost>
  uint32_t take_sends(RingReader& ring, PayloadReader& payloads, Header first) noexcept;
  void take_lease(const Lease& lease, pid_t peer) noexcept;

  /// Writes what it can, and stays with the channel's pending links if that is not all.
  /// True if it got anywhere.
  bool transmit() noexcept;

 private:
  /// docs/architecture.md has the diagram.
  enum class State : uint8_t {
    kOpen,
    kFinishing,  // We disconnect gracefully, and requests are still to be written.
    kAccepting,  // The connector has yet to see our answer.
    kDraining,   // The peer has gone, and its last messages wait for receives.
    kClosed,     // The queue pair has gone, and the peer may have yet to hear of it.
  };
  enum class Step { kNothing, kMoved, kNoRoom };
  enum class Lent : uint8_t { kNothing, kRequests, kResponses };

  /// A read or an atomic of the peer's that we have yet to answer in full.
  struct Read {
    Target rest;
    uint32_t length;
    uint32_t number;
    Kind kind;
    bool is_alone;
    tavor::Operands operands;
  };

  static constexpr unsigned bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }
  bool is_open() const noexcept { return state_ <= State::kFinishing; }
  bool takes_requests() const noexcept { return state_ == State::kOpen && owed_ == 0; }

  // link.cpp
  Link(Device& device, uint32_t peer_reads_in) noexcept;
  void attach(tavor::QueuePair& queue_pair);
  void establish(provider::Bytes private_data) noexcept;
  void take_control(const Record& record) noexcept;
  void take_close(const Record& record) noexcept;
  void blame(uint32_t number, tavor::Status status) noexcept;
  void drain(provider::Outcome outcome) noexcept;
  void watch_progress() noexcept;
  uint32_t progress_mark() const noexcept;
  void on_timer() noexcept;
  void owe(Kind kind) noexcept;
  void explain(const char* words) noexcept;
  void end(const Close& close) noexcept;
  void fail(tavor::Entry& entry, tavor::Status status) noexcept;
  void refuse(uint32_t request, tavor::Status status) noexcept;
  void protocol_error(const char* what) noexcept;
  void let_go(const Close& close) noexcept;
  void close(const Close& close) noexcept;
  void end_loans_and_leases() noexcept;
  void leave_channel() noexcept;
  void dispose_if_done() noexcept;

  // link_receive.hpp and link_receive.cpp
  bool take_ack(Ack ack) noexcept;
  void acknowledged() noexcept;
  bool serve(const Record& request) noexcept;
  bool serve_send(const Record& request) noexcept;
  bool serve_write_immediate(const Record& request) noexcept;
  bool place_write(const Record& request, const Target& rest) noexcept;
  void serve_write(const Record& request) noexcept;
  void serve_read(const Record& request) noexcept;
  void served(const Record& request) noexcept;
  void served(Kind kind, uint8_t flags, Ack more) noexcept;
  Taken hold(const Record& request) noexcept;
  void take_response(const Record& record) noexcept;

  // link_send.cpp
  bool send_whole(provider::Bytes message) noexcept;
  void issue_posted(tavor::Entry& posted) noexcept;
  void transmit_soon() noexcept;
  Step write_control() noexcept;
  Step write_response() noexcept;
  Step write_atomic_responses() noexcept;
  Step write_requests() noexcept;
  Step write_ack() noexcept;
  Step issue(tavor::Entry& request) noexcept;
  template <Kind kKind>
  bool write_inline(tavor::Entry& request) noexcept;
  bool try_inline(tavor::Entry& request) noexcept;
  Step write_read(tavor::Entry& request) noexcept;
  Step write_fragment(tavor::Entry& request) noexcept;
  std::optional<Step> copy_directly(tavor::Entry& request) noexcept;
  bool is_all_served() noexcept;
  bool has_own_credit() const noexcept;
  bool has_credit() const noexcept;
  uint8_t flags_of_last_record(const tavor::Entry& request) const noexcept;
  /// Every record carries our acknowledgement.
  void note_ack_sent() noexcept {
    credit_returned_ = served_.credit;
    ack_due_ = false;
  }
  void spend_credit(uint32_t length) noexcept;
  void sent_by_loan(tavor::Entry& request, bool more) noexcept;
  void issued(tavor::Entry& request, Kind kind) noexcept;
  void sent(tavor::Entry& request, uint32_t length, bool more = false) noexcept;
  void responded(uint32_t length, bool more = false) noexcept;
  void retire_finished() noexcept;

  // link_lend.cpp
  Step lend_requests() noexcept;
  Step lend_responses() noexcept;
  bool may_lend(Lent what) noexcept;
  bool& is_declined(Lent what) noexcept { return declined_[what == Lent::kResponses]; }
  Step lend(Loans& loans, Lent what) noexcept;
  bool settle_loans(provider::Bytes payload) noexcept;

  // link_borrow.cpp
  size_t find_places(std::span<const Loan> loans, std::byte** places) noexcept;
  std::byte* place_for_response(const Loan& loan, size_t nth) noexcept;
  std::byte* place_for_send(const Loan& loan, size_t nth, const tavor::Entry*& receive) noexcept;
  std::byte* place_for_write(const Loan& loan) noexcept;
  void take_loans(const Record& record) noexcept;
  void land_tail(const Loan& loan, provider::Bytes tail) noexcept;

  tavor::QueuePair* queue_pair_ = nullptr;
  Channel* channel_ = nullptr;
  uint32_t number_ = 0;
  State state_ = State::kAccepting;
  uint16_t owed_ = 0;  // Records to write that carry no request, by bit().

  // Our requests.
  Header send_header_{0};  // Of a plain send, but for its number and length.
  Ack sent_{};
  Ack acknowledged_{};
  uint32_t borrowed_ = 0;         // Of the channel's credit.
  uint32_t sent_offset_ = 0;      // In the request that is being sent.
  uint32_t response_offset_ = 0;  // In the oldest read.
  uint32_t records_at_last_request_ = 0;
  uint32_t peer_reads_in_;
  LeaseSet held_leases_ = 0;
  Lent lent_ = Lent::kNothing;  // They stay first in their line until the peer has answered.
  uint8_t lent_count_ = 0;
  uint8_t followable_ = 0;          // How many the latest record has, if it ends a message.
  std::array<bool, 2> declined_{};  // The ring carries the rest of that request, or response.

  // The peer's requests.
  Ack served_{};
  uint32_t credit_returned_ = 0;
  bool ack_due_ = false;
  Settlement settlement_{};
  uint32_t received_offset_ = 0;
  uint32_t placed_offset_ = 0;     // In the write that is arriving.
  uint32_t waiting_messages_ = 0;  // Whole sends in the backlog.
  tavor::Backlog<RecordHead> backlog_;
  std::vector<Read> reads_;  // Oldest first. Never grows past its first capacity.
  LeaseSet granted_leases_ = 0;

  // Setting up and closing.
  Device& device_;
  LaneId caller_ = 0;
  Notices answer_;  // Until the caller has heard it.
  Close close_{};   // Ours; while draining, its outcome is also the one to come.
  bool close_received_ = false;
  uint32_t peer_refills_ = 0;
  uint32_t own_refills_ = 0;  // These two are as the timer last saw them.
  uint32_t progress_mark_ = 0;
  base::Time moved_at_;
  progress::Timer timer_;
};

}  // namespace shm
