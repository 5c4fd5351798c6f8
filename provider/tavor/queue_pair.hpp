// The two queues of an endpoint: the core posts to them, and a link reads them in place.
#pragma once

#include <algorithm>

#include "provider/memory/kernel_copy.hpp"
#include "provider/tavor/completion_queue.hpp"
#include "provider/tavor/receive_queue.hpp"
#include "provider/tavor/send_queue.hpp"
#include "provider/transport.hpp"

namespace tavor {

class QueuePair {
 public:
  /// The core's side. These calls come from inside a link, so they must not call it back.
  class Owner {
   public:
    virtual void established(provider::Bytes private_data) noexcept = 0;
    virtual void rejected(provider::Bytes /*private_data*/) noexcept {}
    /// The link is detached. Nothing has been flushed: the owner may try another.
    virtual void ended(provider::Outcome outcome) noexcept = 0;
    /// Only if `watch_claims`. False withholds the receive: the owner is going to abort the link.
    virtual bool claimed_receive() noexcept = 0;

   protected:
    ~Owner() = default;
  };

  struct Shape {
    uint32_t requests;
    uint32_t request_segments;
    uint32_t receives;  // This and the next are unused with a shared queue.
    uint32_t receive_segments;
    bool has_operands = false;  // Its requests have room for them.
  };

  /// May change while no link is attached.
  struct Config {
    provider::Domain* domain = nullptr;
    CompletionQueue* request_cq = nullptr;  // Null drops the completions.
    CompletionQueue* receive_cq = nullptr;
    uint32_t reads_in = 0;
    uint32_t reads_out = 0;
    bool solicited_only = false;        // Other messages complete quietly.
    bool unreliable = false;            // A message that finds no receive is dropped.
    std::array<uint32_t, 2> longest{};  // Send, and write, of one segment.
  };

  /// `handle` goes into the cookie of each receive that this queue pair completes.
  QueuePair(provider::Transport& transport, Owner& owner, void* handle, stats::Endpoint& record,
            const Shape& shape, ReceiveQueue* shared);
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;
  /// Disconnects. Only a shared queue's receive gives a completion: others could post it again.
  ~QueuePair();

  // ---- For the core

  /// A throw changes nothing. The posted receives must fit, and no link be attached.
  void reshape(const Shape& shape);
  /// Starts a new life after flush(); the last one's completions stay where they are.
  void reset();
  void configure(const Config& config) noexcept;

  provider::Transport& transport() const noexcept { return transport_; }
  stats::Endpoint& record() const noexcept { return requests_.record(); }
  const Config& config() const noexcept { return config_; }
  const memory::Grants& keys() const noexcept { return keys_; }
  /// For windows that serve this life of the queue pair alone.
  uint32_t scope() const noexcept { return scope_; }
  SendQueue& requests() noexcept { return requests_; }
  ReceiveQueue& receives() noexcept { return *receives_; }
  bool shares_receives() const noexcept { return !own_receives_; }
  /// Receives that are this queue pair's to complete.
  uint32_t receives_held() const noexcept {
    return (own_receives_ ? own_receives_->available() : 0) + (has_claim() ? 1 : 0);
  }
  /// Messages that found no receive, in this life.
  uint64_t dropped() const noexcept { return dropped_; }

  provider::Link* link() const noexcept { return parked_.link; }
  /// Of the latest link. 0 if it has none yet.
  uint16_t local_port() const noexcept { return local_port_; }
  /// Whether the latest link has heard from the peer's host.
  bool has_reached_peer() const noexcept { return reached_; }
  /// Why the latest link has ended, if a culprit or the link tells; else null. Ask before flush().
  const char* cause_of_end() noexcept;
  /// Aborts the link, if there is one.
  void abort(provider::Outcome outcome) noexcept;
  /// Completes everything that is posted, with kFlushed unless it has been blamed.
  void flush() noexcept;

  /// Of a send or a write that may be offered to Link::send_at_once() or write_at_once().
  uint32_t longest_at_once(Opcode opcode) const noexcept {
    return longest_at_once_[static_cast<size_t>(opcode)];
  }
  /// The link has carried out a request that was not posted.
  void finished_at_once() noexcept {
    requests_.skip();
    note_progress();
  }
  /// The same for one that is to give a completion.
  void finished_at_once(Opcode opcode, Cookie cookie, uint32_t length) noexcept;

  bool watch_claims = false;
  /// As in Capabilities. A link whose peer makes it impossible clears it for that connection.
  bool reports_remote_access = true;
  /// Likewise, for a peer that is known to lack atomics and immediate data.
  bool peer_has_extensions = true;

  // ---- For a link: the connection

  void attach(provider::Link& link) noexcept;
  void set_local_port(uint16_t port) noexcept { local_port_ = port; }
  void reached_peer() noexcept { reached_ = true; }
  /// Before any receive is claimed. The passive side gives no private data.
  /// `peer_reads_in` is how many of our reads the peer can hold.
  void established(provider::Bytes private_data, uint32_t peer_reads_in) noexcept;
  /// Makes an unfinished entry the culprit of the end that follows.
  static void blame(Entry& entry, Status status) noexcept { entry.status = status; }
  /// The same for a request that ends nothing else, and is about to be retired.
  static void fail_alone(Entry& request, Status status) noexcept {
    request.status = status;
    request.flags &= ~Entry::kSuppressed;
    request.length = 0;
  }
  /// Says why the link is going to end, in words that last for ever.
  void explain(const char* cause) noexcept { cause_ = cause; }
  /// Comes before every end as kRejected.
  void rejected(provider::Bytes private_data) noexcept { owner_.rejected(private_data); }
  void ended(provider::Outcome outcome) noexcept;

  // ---- For a link: requests

  /// Until the link ends, such requests are offered to it at once if they are no longer than that.
  void offer_at_once(Opcode opcode, uint32_t longest) noexcept {
    const auto index = static_cast<size_t>(opcode);
    longest_at_once_[index] = std::min(longest, config_.longest[index]);
  }
  /// The request to send now, again and again until issued(). Null if there is none, or if it
  /// must wait for earlier ones: so ask again after retire(). Carries out binds by itself.
  /// A device that orders its own work uses requests().unissued() instead.
  Entry* next_request() noexcept {
    Entry* entry = requests_.unissued();
    if (!entry || (entry->opcode <= Opcode::kWrite && !entry->has(Entry::kFenced))) [[likely]] {
      return entry;
    }
    return next_constrained_request();
  }
  void issued(const Entry& entry) noexcept {
    reads_in_flight_ += has_reply(entry.opcode);
    requests_.issue();
  }
  /// The oldest request that is issued and not retired, or null.
  Entry* oldest_request() noexcept {
    return requests_.in_flight() > 0 ? &requests_.unfinished() : nullptr;
  }
  /// The oldest request has succeeded.
  void retire(Entry& entry) noexcept {
    reads_in_flight_ -= has_reply(entry.opcode);
    requests_.finish();
    note_progress();
    if (!entry.has(Entry::kSuppressed)) report_request(entry);
  }

  /// Flushes the posted requests, for a link that still has messages to deliver from a peer that
  /// has gone.
  void flush_requests() noexcept;

  // ---- For a link: receives

  /// The receive for the message that is arriving, again and again until received().
  /// Null parks the link until Link::receives_ready().
  Entry* claim_receive() noexcept {
    if (receiving_) return withheld_ ? nullptr : receiving_;
    receiving_ = receives_->take();
    if (!receiving_) [[unlikely]] {
      receives_->park(parked_);
      return nullptr;
    }
    return !watch_claims || confirm_claim() ? receiving_ : nullptr;
  }
  /// After claim_receive() has found nothing for a part of a message, which may be its `last`.
  /// True if that part is to be thrown away; so will the rest be, whatever is posted meanwhile.
  bool drop_unreceived(bool last) noexcept;
  /// As claim_receive(), for a receive that the device was lent. If false, do not call received().
  bool claim_lent(Entry& entry) noexcept {
    receives_->take_lent();
    receiving_ = &entry;
    return !watch_claims || confirm_claim();
  }
  /// Before received(), for a message that came with immediate data or has invalidated a key.
  void came_with(Entry::Flag what, uint32_t value) noexcept {
    receiving_->flags |= what;
    receiving_->remote_key = value;
  }
  /// Before received(), for a send with invalidate. False if the peer may not have that.
  bool invalidate(memory::Key remote_key) noexcept {
    if (!transport_.invalidate(remote_key, {domain_id_, scope_})) return false;
    came_with(Entry::kInvalidated, remote_key);
    return true;
  }
  void received(uint32_t length, bool solicited) noexcept {
    Entry& entry = *std::exchange(receiving_, nullptr);
    entry.length = length;
    record().received.add(length);
    if (entry.has(Entry::kImmediate)) record().immediates_received.add(length);
    note_progress();
    if (config_.solicited_only && !solicited) entry.flags |= Entry::kQuiet;
    report_receive(entry);
  }

  struct Delivered {
    uint32_t count;
    uint32_t bytes;
  };
  /// Delivers whole messages that need no more than a receive's first segment, as one chain. After
  /// each, `advance(message)` may set the next and return true. For any other
  /// message, use claim_receive().
  template <class Advance>
  Delivered receive_run(memory::Source message, Advance advance) noexcept {
    if (receiving_ || watch_claims || config_.solicited_only || !config_.receive_cq) [[unlikely]]
      return {};
    Run run{.first = receives_->oldest()};
    uint32_t bytes = 0;
    memory::Key checked = 0;
    void* const handle = handle_;
    for (Entry* entry = run.first; entry; entry = entry->next) {
      const Segment& first = *entry->segment_array();
      if (message.size() > first.length) [[unlikely]]
        break;
      if (first.key != checked && !is_plain_receive(checked = first.key)) [[unlikely]]
        break;
      memory::copy_last(reinterpret_cast<std::byte*>(first.address), message.data(), message.size(),
                        message.way);
      entry->length = static_cast<uint32_t>(message.size());
      entry->cookie.handle = handle;
      run.last = entry;
      ++run.count;
      bytes += message.size();
      if (!advance(message)) break;
    }
    if (run.count == 0) [[unlikely]]
      return {};
    record().received.count += run.count;
    record().received.bytes += bytes;
    note_progress();
    receives_->take(run);
    config_.receive_cq->push(run);
    return {run.count, bytes};
  }

  // ---- For a link: what only it can count

  /// Part of an RDMA write of the peer's has been placed.
  void note_peer_write(uint32_t length, bool last) noexcept {
    record().peer_writes.count += last;
    record().peer_writes.bytes += length;
    note_progress();
  }
  /// The peer has asked for an RDMA read or an atomic.
  void note_peer_read(uint32_t length) noexcept {
    record().peer_reads.add(length);
    note_progress();
  }
  /// For a transfer that moves without finishing.
  void note_progress() noexcept { record().moved_at = time_; }

  // ---- For a link: memory. A pointer is good until the lock is dropped.

  /// Calls `visit(std::byte*, size_t)` for each piece of the entry's bytes from `offset` on, for
  /// `length`, which must lie within them. False if a key has died; earlier pieces were visited.
  template <class Visit>
  bool for_each_piece(const Entry& entry, uint32_t offset, uint32_t length,
                      Visit visit) const noexcept {
    for (const Segment* segment = entry.segments().data(); length > 0; ++segment) {
      if (offset >= segment->length) {
        offset -= segment->length;
        continue;
      }
      if (!is_live(entry, *segment)) [[unlikely]]
        return false;
      const uint32_t size = std::min(segment->length - offset, length);
      visit(reinterpret_cast<std::byte*>(segment->address + offset), size_t{size});
      length -= size;
      offset = 0;
    }
    return true;
  }

  /// Null unless those bytes of an entry lie in one piece of memory that cannot fail.
  std::byte* one_piece(const Entry& entry, uint32_t offset, uint32_t length) const noexcept {
    if (entry.has(Entry::kMayFault) || length > entry.length - offset) return nullptr;
    std::byte* found = nullptr;
    for_each_piece(entry, offset, length, [&](std::byte* piece, size_t size) {
      if (size == length) found = piece;
    });
    return found;
  }

  /// Copies bytes of a send or a write out. False if a key has died or a page has failed.
  bool gather(const Entry& entry, uint32_t offset, std::byte* to, uint32_t length) const noexcept {
    bool copied = true;
    const auto load = [&](const std::byte* piece, size_t size) {
      copied &= memory::load(to, piece, size, entry.has(Entry::kMayFault));
      to += size;
    };
    return for_each_piece(entry, offset, length, load) && copied;
  }

  /// Copies bytes into a receive or a read. If they are its `last`, which must then include all
  /// of its tail, that lands last. False as for gather().
  bool scatter(const Entry& entry, uint32_t offset, memory::Source bytes,
               bool last) const noexcept {
    const Segment& first = *entry.segments().data();
    if (entry.segment_count == 0 || offset + bytes.size() > first.length ||
        entry.has(Entry::kMayFault) || !is_live(entry, first)) [[unlikely]] {
      return scatter_pieces(entry, offset, bytes, last);
    }
    return memory::store(reinterpret_cast<std::byte*>(first.address + offset), bytes.data(),
                         bytes.size(), last, false, bytes.way);
  }

  /// Whether the peer may read or write there. `address` is then a pointer.
  memory::Permit check_remote(memory::Key key, uint64_t address, uint64_t length,
                              memory::Access access) const noexcept {
    return transport_.remote_keys().check(key, {domain_id_, scope_}, address, length, access);
  }

  memory::Denial check_atomic(memory::Key key, uint64_t address) const noexcept;

  /// Whether a segment's key still stands for what it did at the post.
  bool is_live(const Entry& entry, const Segment& segment) const noexcept {
    const memory::Grant& grant = keys_.slot(segment.key);
    // An endpoint can change domains under its own posted receives, but under nothing else.
    return grant.has_key(segment.key) && (grant.domain == domain_id_ || grant.domain == scope_ ||
                                          (entry.opcode == Opcode::kReceive && shares_receives()));
  }

 private:
  static void report(CompletionQueue* cq, Entry& entry) noexcept {
    cq ? cq->push(entry) : WridList::release(entry);
  }
  void report_request(Entry& entry) noexcept {
    entry.list->hold();
    report(config_.request_cq, entry);
  }
  void report_receive(Entry& entry) noexcept {
    entry.cookie.handle = handle_;
    report(config_.receive_cq, entry);
  }
  /// As is_live(), and its memory cannot fault.
  bool is_plain_receive(memory::Key key) const noexcept {
    const memory::Grant& grant = keys_.slot(key);
    return grant.has_key(key) && grant.plain_access &&
           (grant.domain == domain_id_ || shares_receives());
  }
  static uint32_t new_scope() noexcept;
  bool has_claim() const noexcept { return receiving_ && receiving_ != &no_receive_; }
  Entry* next_constrained_request() noexcept;
  bool scatter_pieces(const Entry& entry, uint32_t offset, provider::Bytes bytes,
                      bool last) const noexcept;
  bool confirm_claim() noexcept;
  void flush_receive(Entry& entry) noexcept;
  void detach() noexcept;

  /// In the place of a receive, and withheld, while a message is being dropped. Never touched.
  static inline Entry no_receive_{};

  SendQueue requests_;
  ReceiveQueue* receives_;
  Entry* receiving_ = nullptr;
  const memory::Grants keys_;
  const base::Time& time_;
  void* handle_;
  Config config_;
  std::array<uint32_t, 2> longest_at_once_{};
  uint32_t domain_id_ = 0;
  uint32_t scope_ = new_scope();
  uint32_t reads_in_flight_ = 0;
  uint32_t read_limit_ = 0;
  uint16_t local_port_ = 0;
  bool reached_ = false;
  bool withheld_ = false;
  ReceiveQueue::Parked parked_;
  Owner& owner_;
  provider::Transport& transport_;
  std::unique_ptr<ReceiveQueue> own_receives_;
  uint64_t dropped_ = 0;
  const char* cause_ = nullptr;
};

}  // namespace tavor
