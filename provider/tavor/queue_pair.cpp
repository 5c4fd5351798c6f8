#include "provider/tavor/queue_pair.hpp"

#include "base/log.hpp"
#include "provider/memory/atomic.hpp"

namespace tavor {
namespace {

void mark_flushed(Entry& entry) noexcept {
  if (entry.status == Status::kSuccess) entry.status = Status::kFlushed;
  entry.length = 0;
}

const char* cause_of(Status status) noexcept {
  switch (status) {
    case Status::kSuccess:
    case Status::kFlushed: return nullptr;
    case Status::kLocalLength: return "a message was longer than its receive";
    case Status::kLocalProtection: return "the memory of a posted transfer was freed, or failed";
    case Status::kRemoteAccess: return "the peer refused an RDMA for its key, range or rights";
    case Status::kRemoteResponder:
      return "the peer could not take a request: its receive was too short, or it allows no read";
    case Status::kReceiverNotReady: return "the peer had no receive posted";
    case Status::kTransport: return "the peer's adapter stopped answering";
    case Status::kBadResponse: return provider::cause::kProtocol;
    case Status::kBindFailed: return "the device refused an RMR bind";
    default: return "the device refused a transfer";
  }
}

}  // namespace

QueuePair::QueuePair(provider::Transport& transport, Owner& owner, void* handle,
                     stats::Endpoint& record, const Shape& shape, ReceiveQueue* shared)
    : requests_(record, transport.reap_list(), shape.requests, shape.request_segments,
                shape.has_operands),
      receives_(shared),
      keys_(transport.keys()),
      time_(transport.lane().time()),
      handle_(handle),
      parked_(record, transport.lane()),
      owner_(owner),
      transport_(transport) {
  if (shared) return;
  own_receives_ = std::make_unique<ReceiveQueue>(record.receives, transport_.reap_list(), nullptr,
                                                 shape.receives, shape.receive_segments);
  receives_ = own_receives_.get();
}

QueuePair::~QueuePair() {
  watch_claims = false;  // The link may still deliver what has arrived, but the owner is going.
  abort(provider::Outcome::kDisconnected);
  if (!has_claim()) return;
  shares_receives() ? flush_receive(*receiving_) : WridList::release(*receiving_);
}

void QueuePair::reshape(const Shape& shape) {
  SendQueue requests(record(), transport_.reap_list(), shape.requests, shape.request_segments,
                     shape.has_operands);
  if (own_receives_) own_receives_->resize(shape.receives, shape.receive_segments);
  requests_ = std::move(requests);
}

void QueuePair::reset() {
  if (requests_.awaits_poll()) {
    SendQueue requests = requests_.fresh();
    if (own_receives_) own_receives_->disown_completions();
    requests_ = std::move(requests);
  } else if (own_receives_) {
    own_receives_->disown_completions();
  }
  requests_.release_suppressed();
  scope_ = new_scope();
  local_port_ = 0;
  dropped_ = 0;
  reports_remote_access = peer_has_extensions = true;
}

uint32_t QueuePair::new_scope() noexcept {
  static std::atomic<uint32_t> made;
  return made++ | memory::kScopeBit;
}

void QueuePair::configure(const Config& config) noexcept {
  config_ = config;
  domain_id_ = config.domain ? config.domain->id : 0;
  if (own_receives_) own_receives_->set_domain(config.domain);
}

void QueuePair::attach(provider::Link& link) noexcept {
  parked_.link = &link;
  reached_ = false;
  cause_ = nullptr;
}

void QueuePair::detach() noexcept {
  parked_.leave();
  parked_.link = nullptr;
  longest_at_once_ = {};
  record().messages_waiting = 0;
}

void QueuePair::established(provider::Bytes private_data, uint32_t peer_reads_in) noexcept {
  // With a limit of 0 a read goes out all the same, to be refused rather than wait for ever.
  read_limit_ = std::max(std::min(config_.reads_out, peer_reads_in), 1U);
  owner_.established(private_data);
}

void QueuePair::ended(provider::Outcome outcome) noexcept {
  detach();
  owner_.ended(outcome);
}

const char* QueuePair::cause_of_end() noexcept {
  const char* cause = has_claim() ? cause_of(receiving_->status) : nullptr;
  const uint64_t unfinished = record().requests.posted - record().requests.finished;
  for (uint32_t n = 0; !cause && n < unfinished; ++n)
    cause = cause_of(requests_.unfinished(n).status);
  return cause ? cause : cause_;
}

void QueuePair::abort(provider::Outcome outcome) noexcept {
  if (link()) link()->abort(outcome);
  detach();
}

[[gnu::flatten]] void QueuePair::finished_at_once(Opcode opcode, Cookie cookie,
                                                  uint32_t length) noexcept {
  Entry& entry = requests_.vacant();
  entry.cookie = cookie;
  entry.length = length;
  entry.status = Status::kSuccess;
  entry.opcode = opcode;
  entry.flags = entry.segment_count = 0;
  requests_.post(entry);
  requests_.issue();
  requests_.finish();
  note_progress();
  report_request(entry);
}

void QueuePair::flush_requests() noexcept {
  while (requests_.unissued()) requests_.issue();
  while (Entry* entry = oldest_request()) {
    requests_.finish();
    if (entry->opcode == Opcode::kBind) transport_.bind_failed(entry->remote_key);
    mark_flushed(*entry);
    report_request(*entry);
  }
  reads_in_flight_ = 0;
}

void QueuePair::flush() noexcept {
  flush_requests();
  withheld_ = false;
  if (has_claim()) flush_receive(*receiving_);
  receiving_ = nullptr;
  while (Entry* entry = own_receives_ ? own_receives_->take() : nullptr) flush_receive(*entry);
}

void QueuePair::flush_receive(Entry& entry) noexcept {
  mark_flushed(entry);
  report_receive(entry);
}

Entry* QueuePair::next_constrained_request() noexcept {
  Entry* entry = requests_.unissued();
  for (; entry && entry->opcode == Opcode::kBind; entry = requests_.unissued()) {
    if (requests_.in_flight() > 0) return nullptr;
    transport_.keys().open_to_peers(entry->remote_key);
    issued(*entry);
    retire(*entry);
  }
  if (!entry || (entry->has(Entry::kFenced) && reads_in_flight_ > 0)) return nullptr;
  return has_reply(entry->opcode) && reads_in_flight_ >= read_limit_ ? nullptr : entry;
}

bool QueuePair::scatter_pieces(const Entry& entry, uint32_t offset, provider::Bytes bytes,
                               bool last) const noexcept {
  const auto length = static_cast<uint32_t>(bytes.size());
  const uint32_t body = length - (last ? std::min<uint32_t>(length, memory::kTail) : 0);
  const std::byte* from = bytes.data();
  bool copied = true;
  const auto store_body = [&](std::byte* piece, size_t size) {
    copied &= memory::store(piece, from, size, false, entry.has(Entry::kMayFault));
    from += size;
  };
  const auto store_tail = [&](std::byte* piece, size_t size) {
    copied = copied && memory::store(piece, from, size, true, entry.has(Entry::kMayFault));
    from += size;
  };
  return for_each_piece(entry, offset, body, store_body) &&
         for_each_piece(entry, offset + body, length - body, store_tail) && copied;
}

memory::Denial QueuePair::check_atomic(memory::Key key, uint64_t address) const noexcept {
  const memory::Permit permit =
      check_remote(key, address, memory::kAtomicSize, memory::kRemoteAtomic);
  if (!permit || !permit.may_fault) return permit.denial;
  // The kernel has no call that would make it for us, and our own could get SIGBUS.
  base::log(base::Log::kError, "refused an atomic on a mapped file that is not a sealed memfd");
  return memory::Denial::kNoRight;
}

bool QueuePair::drop_unreceived(bool last) noexcept {
  if (!config_.unreliable || has_claim()) return false;
  parked_.leave();
  dropped_ += !receiving_;
  record().dropped += !receiving_;
  receiving_ = last ? nullptr : &no_receive_;
  withheld_ = !last;
  return true;
}

bool QueuePair::confirm_claim() noexcept {
  withheld_ = !owner_.claimed_receive();
  return !withheld_;
}

}  // namespace tavor
