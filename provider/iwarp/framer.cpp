#include "provider/iwarp/framer.hpp"

namespace iwarp {
namespace {

using tavor::Opcode;

constexpr uint32_t kLongestSegment = 64768;
/// An empty message's key is not checked, but some adapters treat 0 specially.
constexpr uint32_t kAnyKey = 1;
constexpr uint32_t kLeastShifted = 16 << 10;
constexpr uint32_t kChunksPerConfirmation = 4;

// A frame fits one TCP segment, and ends on a cache line of its message.
uint32_t longest_payload(const Stream& stream) noexcept {
  uint32_t frame = std::clamp(stream.socket.status().segment_size, 128U, kLongestSegment);
  if (stream.terms.markers) frame -= (frame / kMarkerInterval + 1) * kMarkerSize;
  return (frame - kUntaggedHeader - kCrcSize) / 64 * 64;
}

Fault read_fault(memory::Denial denial) noexcept {
  switch (denial) {
    case memory::Denial::kOtherDomain: return Fault::kReadDomain;
    case memory::Denial::kNoRight: return Fault::kReadRights;
    case memory::Denial::kOutOfBounds: return Fault::kReadBounds;
    default: return Fault::kReadKey;
  }
}

/// Of a send or a write.
Header first_header(const Entry& entry, uint32_t sequence) noexcept {
  const bool solicited = entry.has(Entry::kSolicited);
  if (entry.opcode == Opcode::kSend) [[likely]]
    return {.op = solicited ? Op::kSolicitedSend : Op::kSend, .tag = sequence};
  if (is_write(entry.opcode)) {
    return {.op = Op::kWrite, .tag = entry.remote_key, .offset = entry.remote_address};
  }
  return {.op = solicited ? Op::kSolicitedSendInvalidate : Op::kSendInvalidate,
          .tag = sequence,
          .key = entry.remote_key};
}

ReadRequest read_request(const Entry& entry) noexcept {
  return {kProgramSink, 0, entry.length, entry.remote_key, entry.remote_address};
}

AtomicRequest atomic_request(Entry& entry, uint32_t id) noexcept {
  const auto [value, compare] = entry.operands();
  return {id, entry.remote_key, entry.remote_address,
          entry.opcode == Opcode::kFetchAdd ? memory::Atomic::add(value)
                                            : memory::Atomic::swap(compare, value)};
}

}  // namespace

Framer::Framer(Stream& stream, RequestTracker& tracker, Pool& pool) noexcept
    : stream_(stream),
      tracker_(tracker),
      inbound_(pool),
      longest_payload_(longest_payload(stream)) {}

bool Framer::add_frame(Batch& batch) noexcept {
  Entry* request = cursor.index < tracker_.admitted() ? &tracker_.at(cursor.index) : nullptr;
  if (cursor.offset > 0)
    return cursor.responding ? add_response(batch) : add_request(batch, *request);
  if (std::exchange(cursor.empty_write, false)) {
    batch.add({.op = Op::kWrite, .tag = kAnyKey});
    return true;
  }

  if (std::exchange(cursor.empty_read, false)) return add_confirmation(batch);

  // Responses and requests take turns.
  const bool asked = cursor.responses * sizeof(Inbound) < inbound_.size();
  if (cursor.spliced >= kChunksPerConfirmation && (request || asked) && add_confirmation(batch)) {
    return true;
  }
  if (asked && !cursor.responding) return add_response(batch);
  if (cursor.unconfirmed) {
    // One read serves a run of short writes. It goes ahead of a send, which may have to wait at
    // the peer, or may be the peer's cue to disconnect.
    const bool send = request && is_send(request->opcode);
    if (send && !request->has(Entry::kSuppressed)) cursor.awaited = true;
    const bool run_ends = !request || send || request->length > longest_payload_;
    if (cursor.awaited && run_ends && add_confirmation(batch)) return true;
  }
  if (request && add_request(batch, *request)) return true;
  return asked && add_response(batch);
}

void Framer::commit() noexcept {
  const uint32_t answered = std::exchange(cursor.responses, 0);
  inbound_.pop(answered * sizeof(Inbound));
  settled_ -= std::min(settled_, answered);
  if (!inbound_.empty()) run_atomics();
  tracker_.framed(cursor.index, cursor.reads);
}

Header Framer::next_frame(const Batch& batch, Header frame, uint32_t length,
                          uint64_t source) const noexcept {
  const uint32_t left = length - cursor.offset;
  // The header of a very short frame moves what follows to a better place. Without it, a lone
  // 64 KiB send from a buffer of malloc's takes 70% longer.
  const bool shifts = left >= kLeastShifted && batch.would_copy_slowly(frame.size(), source);
  frame.payload = memory::next_part(left, shifts ? base::kCacheLine : longest_payload_);
  frame.last = frame.payload == left;
  frame.offset += cursor.offset;
  return frame;
}

bool Framer::add_request(Batch& batch, Entry& entry) noexcept {
  if (!has_reply(entry.opcode)) return add_send_or_write(batch, entry);
  const bool added =
      entry.opcode == Opcode::kRead
          ? add_read(batch, Op::kReadRequest, read_request(entry), entry.length == 0)
          : add_read(batch, Op::kAtomicRequest, atomic_request(entry, cursor.reads + 1), false);
  if (!added) return false;
  RequestTracker::mark(entry, cursor.reads, batch.position());
  ++cursor.index;
  cursor.responding = false;
  return true;
}

bool Framer::add_send_or_write(Batch& batch, Entry& entry) noexcept {
  const tavor::QueuePair& queue_pair = stream_.queue_pair;
  const bool write = is_write(entry.opcode);
  uint64_t source = 0;
  queue_pair.for_each_piece(
      entry, cursor.offset, entry.length > 0,
      [&](const std::byte* next, size_t) { source = reinterpret_cast<uintptr_t>(next); });
  const Header header =
      next_frame(batch, first_header(entry, cursor.sends + 1), entry.length, source);
  const auto fill = [&](auto add) {
    return queue_pair.for_each_piece(entry, cursor.offset, header.payload, add);
  };
  const bool keys_live = fill([](auto...) {});
  if (!keys_live || !batch.add(header, entry.has(Entry::kMayFault), fill)) {
    return batch.size() == 0 && stream_.fail_locally(entry);  // Earlier frames go out first.
  }
  RequestTracker::mark(entry, header.tag, batch.position());
  cursor.responding = false;
  advance(header);
  if (!header.last) return true;

  ++cursor.index;
  cursor.sends += needs_of(entry.opcode).receive;
  if (entry.opcode == Opcode::kWriteImmediate) add_immediate(batch, entry);
  if (write && stream_.terms.confirms_writes()) cursor.unconfirmed = true;
  if (cursor.unconfirmed) {
    const bool crowded =
        2 * (cursor.index - cursor.covered) >= stream_.queue_pair.requests().depth();
    cursor.awaited |= crowded || !entry.has(Entry::kSuppressed);
  }
  return true;
}

/// Straight behind its write, whose length the peer reports.
void Framer::add_immediate(Batch& batch, Entry& entry) noexcept {
  const auto value = static_cast<uint32_t>(entry.operands().value);
  std::byte payload[kImmediateSize]{};
  std::memcpy(payload, &value, sizeof value);
  const Op op = entry.has(Entry::kSolicited) ? Op::kSolicitedImmediate : Op::kImmediate;
  batch.add({.op = op, .payload = sizeof payload, .tag = cursor.sends}, payload);
  RequestTracker::mark(entry, cursor.sends, batch.position());
}

template <class Request>
bool Framer::add_read(Batch& batch, Op op, const Request& request, bool empty) noexcept {
  const Terms& terms = stream_.terms;
  const bool alone = empty && terms.may_be_siw();
  const uint32_t outstanding = cursor.reads - tracker_.responses();
  if (outstanding > 0 && (alone || outstanding >= terms.reads_out)) return false;

  std::byte payload[Request::kSize];
  request.encode(payload);
  batch.add({.op = op, .payload = sizeof payload, .tag = ++cursor.reads}, payload);
  cursor.covered = cursor.index;
  cursor.spliced = 0;
  cursor.unconfirmed = cursor.awaited = false;
  return true;
}

bool Framer::add_confirmation(Batch& batch) noexcept {
  const ReadRequest request{
      .sink_key = kConfirmingSink, .sink = cursor.index, .source_key = kAnyKey};
  return add_read(batch, Op::kReadRequest, request, true);
}

bool Framer::enqueue(const Inbound& request) noexcept {
  const bool is_empty_read = request.header.op == Op::kReadRequest && request.read.length == 0;
  if ((!is_empty_read && stream_.queue_pair.config().reads_in == 0) ||
      inbound_.size() == kReadDepth * sizeof request) {
    return stream_.fail({Fault::kTooManyReads, request.header, request.read_if_any()});
  }
  if (!check_read(request)) return false;
  if (!is_empty_read) {
    const bool is_atomic = request.header.op == Op::kAtomicRequest;
    stream_.queue_pair.note_peer_read(is_atomic ? memory::kAtomicSize : request.read.length);
  }
  inbound_.compact();
  return inbound_.append(std::as_bytes(std::span(&request, 1))) || stream_.fail({Fault::kLocal});
}

bool Framer::respond(const Header& header, const ReadRequest& request) noexcept {
  return enqueue({.header = header, .read = request});
}

bool Framer::respond(const Header& header, const AtomicRequest& request) noexcept {
  if (!enqueue({.header = header, .atomic = request})) return false;
  run_atomics();
  return !stream_.broken;
}

// Not while framing, which can be taken back and done again. An atomic waits for the reads before
// it, which must not see what it does.
void Framer::run_atomics() noexcept {
  for (Inbound& request : inbound_.items<Inbound>().subspan(settled_)) {
    if (request.read.length > 0 || stream_.broken) return;
    if (request.header.op == Op::kAtomicRequest) {
      const auto& [id, key, address, atomic] = request.atomic;
      const memory::Denial denial = stream_.queue_pair.check_atomic(key, address);
      if (denial != memory::Denial::kNone || address % memory::kAtomicSize != 0) {
        stream_.fail({denial != memory::Denial::kNone ? read_fault(denial) : Fault::kMisaligned,
                      request.header});
        return;
      }
      request.old_value = atomic.apply(address);
    }
    ++settled_;
  }
}

// Fails the stream if the peer may not have it.
memory::Permit Framer::check_read(const Inbound& request) noexcept {
  const ReadRequest& read = request.read;
  if (read.length == 0) return {};
  const memory::Permit permit = stream_.queue_pair.check_remote(read.source_key, read.source,
                                                                read.length, memory::kRemoteRead);
  if (!permit) stream_.fail({read_fault(permit.denial), request.header, read});
  return permit;
}

bool Framer::add_atomic_response(Batch& batch, const Inbound& request) noexcept {
  if (cursor.responses >= settled_) return false;
  std::byte payload[AtomicResponse::kSize];
  AtomicResponse{request.atomic.id, request.old_value}.encode(payload);
  batch.add(
      {.op = Op::kAtomicResponse, .payload = sizeof payload, .tag = ++cursor.atomic_responses},
      payload);
  cursor.responding = true;
  ++cursor.responses;
  return true;
}

bool Framer::add_response(Batch& batch) noexcept {
  const Inbound& read = inbound_.items<Inbound>()[cursor.responses];
  if (read.header.op == Op::kAtomicRequest) return add_atomic_response(batch, read);
  const memory::Permit permit = check_read(read);  // The key may have died since.
  if (!permit) return false;

  const ReadRequest& request = read.read;
  const uint64_t source = request.source + cursor.offset;
  const Header header =
      next_frame(batch, {.op = Op::kReadResponse, .tag = request.sink_key, .offset = request.sink},
                 request.length, source);
  const auto fill = [&](auto add) {
    add(reinterpret_cast<const std::byte*>(source), header.payload);
  };
  if (!batch.add(header, permit.may_fault, fill)) {
    return stream_.fail({Fault::kReadKey, read.header, request});
  }
  cursor.responding = true;
  cursor.responses += header.last;
  advance(header);
  return true;
}

}  // namespace iwarp
