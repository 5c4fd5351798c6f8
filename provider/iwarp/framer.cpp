#include "provider/iwarp/framer.hpp"

namespace iwarp {
namespace {

using tavor::Opcode;

constexpr uint32_t kLongestSegment = 64768;
/// An empty message's key is not checked, but some adapters treat 0 specially.
constexpr uint32_t kAnyKey = 1;

// A frame fits one TCP segment, and ends on a cache line of its message.
uint32_t longest_payload(const Socket& socket) noexcept {
  const uint32_t frame = std::clamp(socket.status().segment_size, 128U, kLongestSegment);
  return (frame - kUntaggedHeader - kCrcSize) / 64 * 64;
}

Fault read_fault(tavor::Denial denial) noexcept {
  switch (denial) {
    case tavor::Denial::kOtherDomain: return Fault::kReadDomain;
    case tavor::Denial::kNoRight: return Fault::kReadRights;
    case tavor::Denial::kOutOfBounds: return Fault::kReadBounds;
    default: return Fault::kReadKey;
  }
}

}  // namespace

Framer::Framer(Stream& stream, Ledger& ledger, Pool& pool) noexcept
    : stream_(stream),
      ledger_(ledger),
      asked_(pool),
      longest_payload_(longest_payload(stream.socket)) {}

bool Framer::add_frame(Batch& batch) noexcept {
  Entry* request = cursor.place < ledger_.admitted() ? &ledger_.at(cursor.place) : nullptr;
  if (cursor.offset > 0) return cursor.answering ? add_answer(batch) : add_request(batch, *request);
  if (std::exchange(cursor.nudge, false)) {
    batch.add({.op = Op::kWrite, .tag = kAnyKey}, [](auto) {});
    return true;
  }

  // Answers and requests take turns.
  const bool asked = cursor.answered * sizeof(Question) < asked_.size();
  if (asked && !cursor.answering) return add_answer(batch);
  if (cursor.unconfirmed) {
    // One read serves a run of short writes. It goes ahead of a send, which may have to wait at
    // the peer, or may be the peer's cue to disconnect.
    const bool send = request && request->opcode == Opcode::kSend;
    if (send && !request->has(Entry::kSuppressed)) cursor.awaited = true;
    const bool run_ends = !request || send || request->length > longest_payload_;
    if (cursor.awaited && run_ends && add_confirmation(batch)) return true;
  }
  if (request && add_request(batch, *request)) return true;
  return asked && add_answer(batch);
}

void Framer::commit() noexcept {
  asked_.pop(std::exchange(cursor.answered, 0) * sizeof(Question));
  ledger_.framed(cursor.place, cursor.reads);
}

Header Framer::next_frame(Op op, uint32_t tag, uint64_t base, uint32_t length) const noexcept {
  const uint32_t left = length - cursor.offset;
  // The tail must arrive in one frame, to be stored in one go.
  const uint32_t payload = left <= longest_payload_ ? left
                           : left < longest_payload_ + tavor::kTail
                               ? longest_payload_ - tavor::kTail
                               : longest_payload_;
  return {op, payload == left, payload, tag, base + cursor.offset};
}

bool Framer::add_request(Batch& batch, Entry& entry) noexcept {
  const tavor::QueuePair& queue_pair = stream_.queue_pair;
  if (entry.opcode == Opcode::kRead) {
    if (!add_read(batch, {kProgramSink, 0, entry.length, entry.remote_key, entry.remote_address})) {
      return false;
    }
    ++cursor.place;
    return true;
  }

  const bool write = entry.opcode == Opcode::kWrite;
  const Op send = entry.has(Entry::kSolicited) ? Op::kSolicitedSend : Op::kSend;
  const Header header =
      write ? next_frame(Op::kWrite, entry.remote_key, entry.remote_address, entry.length)
            : next_frame(send, cursor.sends + 1, 0, entry.length);
  if (!queue_pair.for_each_piece(entry, cursor.offset, header.payload, [](auto...) {})) {
    return batch.size() == 0 && stream_.fail_locally(entry);  // Earlier frames go out first.
  }
  batch.add(header, [&](auto add) {
    queue_pair.for_each_piece(entry, cursor.offset, header.payload, add);
  });
  entry.device_word = header.tag;
  cursor.answering = false;
  advance(header);
  if (!header.last) return true;

  ++cursor.place;
  cursor.sends += !write;
  if (write && !stream_.terms.may_be_siw()) cursor.unconfirmed = true;
  if (cursor.unconfirmed) {
    const bool crowded =
        2 * (cursor.place - cursor.covered) >= stream_.queue_pair.requests().depth();
    cursor.awaited |= crowded || !entry.has(Entry::kSuppressed);
  }
  return true;
}

bool Framer::add_read(Batch& batch, const ReadRequest& request) noexcept {
  const Terms& terms = stream_.terms;
  const bool alone = request.length == 0 && terms.may_be_siw();
  const uint32_t outstanding = cursor.reads - ledger_.answers();
  if (outstanding > 0 && (alone || outstanding >= terms.reads_out)) return false;

  std::byte payload[ReadRequest::kSize];
  request.encode(payload);
  batch.add({.op = Op::kReadRequest, .payload = sizeof payload, .tag = ++cursor.reads},
            [&](auto add) { add(payload, sizeof payload); });
  cursor.covered = cursor.place;
  cursor.answering = cursor.unconfirmed = cursor.awaited = false;
  return true;
}

bool Framer::add_confirmation(Batch& batch) noexcept {
  return add_read(batch,
                  {.sink_key = kConfirmingSink, .sink = cursor.place, .source_key = kAnyKey});
}

bool Framer::answer(const Header& header, const ReadRequest& request) noexcept {
  const Question question{header, request};
  const bool welcome = request.length == 0 || stream_.queue_pair.config().reads_in > 0;
  if (!welcome || asked_.size() == kReadDepth * sizeof question) {
    return stream_.fail({Fault::kTooManyReads, header, request});
  }
  if (!may_read(question)) return false;
  asked_.compact();
  return asked_.append(std::as_bytes(std::span(&question, 1))) || stream_.fail({Fault::kLocal});
}

bool Framer::may_read(const Question& question) noexcept {
  const ReadRequest& read = question.request;
  if (read.length == 0) return true;
  const tavor::Denial denial = stream_.queue_pair.check_remote(read.source_key, read.source,
                                                               read.length, tavor::kRemoteRead);
  return denial == tavor::Denial::kNone ||
         stream_.fail({read_fault(denial), question.header, read});
}

bool Framer::add_answer(Batch& batch) noexcept {
  Question question;
  std::memcpy(&question, &asked_.front()[cursor.answered * sizeof question], sizeof question);
  if (!may_read(question)) return false;  // The key may have died since.

  const ReadRequest& read = question.request;
  const Header header = next_frame(Op::kReadResponse, read.sink_key, read.sink, read.length);
  batch.add(header, [&](auto add) {
    add(reinterpret_cast<const std::byte*>(read.source + cursor.offset), header.payload);
  });
  cursor.answering = true;
  cursor.answered += header.last;
  advance(header);
  return true;
}

}  // namespace iwarp
