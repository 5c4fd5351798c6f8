#include "provider/iwarp/receiver.hpp"

#include "base/log.hpp"

namespace iwarp {
namespace {

using memory::Denial;

constexpr unsigned kReadsPerTurn = 16;
/// So much of a payload is worth a scattered read, to save copying it.
constexpr uint32_t kLeastReadInPlace = 2048;

Fault write_fault(Denial denial) noexcept {
  if (denial == Denial::kOutOfBounds) return Fault::kTaggedBounds;
  return denial == Denial::kOtherDomain ? Fault::kTaggedDomain : Fault::kTaggedKey;
}

}  // namespace

void Receiver::await_first_frame() noexcept {
  read();
  if (!open_frame()) return;
  is_rtr_ = stream_.terms.rtr == kSendRtr && frame_.is_send() && frame_.payload == 0;
  state_ = State::kBusy;
  stream_.broken = frame_.op == Op::kTerminate;
}

bool Receiver::pull() noexcept {
  const State before = state_;
  if (before != State::kIdle) parse(before >= State::kParked);
  if (state_ >= State::kParked) return before != State::kStalled;

  const uint64_t read_before = bytes_read_;
  for (unsigned turn = 0; turn < kReadsPerTurn && !stream_.broken; ++turn) {
    const bool filled = read();
    parse(before >= State::kParked || !backlog_.empty());
    if (state_ >= State::kParked || !filled) break;
    state_ = State::kBusy;
  }
  return bytes_read_ != read_before || before >= State::kParked;
}

void Receiver::resume() noexcept {
  backlog_.deliver();
  if (state_ < State::kParked) return;
  parse(!backlog_.empty());
  if (state_ == State::kIdle) state_ = State::kBusy;
}

void Receiver::never_stall() noexcept {
  may_stall_ = false;
  if (state_ == State::kStalled) state_ = State::kParked;
}

// Two peers that disconnect at once would otherwise wait for each other to read on.
bool Receiver::stall() noexcept {
  if (may_stall_) {
    state_ = State::kStalled;
  } else {
    drops_sends_ = true;
  }
  return !may_stall_;
}

// True if the socket had as much as we asked for.
bool Receiver::read() noexcept {
  input_.compact();
  const std::span<std::byte> room = input_.room(1);
  if (room.empty()) return stream_.fail({Fault::kLocal});

  const bool in_place = placing_ && input_.empty() && left() > kLeastReadInPlace;
  const size_t staged = in_place ? read_in_place(room) : stream_.socket.receive(room);
  input_.push(staged);
  bytes_read_ += staged;
  return staged == room.size();
}

// Returns how much has spilt over into `then`.
size_t Receiver::read_in_place(std::span<std::byte> then) noexcept {
  iovec pieces[32 + 1];
  size_t count = 0;
  size_t body = 0;
  const auto add = [&](std::byte* piece, size_t size) {
    pieces[count++] = {piece, size};
    body += size;
  };
  // If a key has died, the bytes are staged, and placing them fails.
  const uint32_t wanted = left() - memory::kTail;
  if (target_) {
    stream_.queue_pair.for_each_piece(*target_, frame_.offset + placed_, wanted, add);
  } else if (check_write()) {
    add(reinterpret_cast<std::byte*>(frame_.offset + placed_), wanted);
  }
  pieces[count++] = {then.data(), then.size()};

  const std::optional<size_t> size = stream_.socket.receive({pieces, count});
  if (!size) return stream_.socket.receive(then);  // A page has failed, and so will placing.
  body = std::min(body, *size);
  placed_ += body;
  bytes_read_ += body;
  return *size - body;
}

// All that has been read goes to the backlog, even if that is full, so that a stalled connection
// keeps no input buffer for the sake of a few bytes.
void Receiver::parse(bool use_backlog) noexcept {
  state_ = State::kIdle;
  while (!stream_.broken && (open_ || open_frame()) && take_frame(use_backlog)) close_frame();
  if (backlog_.full()) [[unlikely]]
    stall();
}

bool Receiver::open_frame() noexcept {
  const Parsed parsed = parse_frame(input_.front(), stream_.terms.crc);
  if (!parsed.header) return parsed.fault && stream_.fail({*parsed.fault});
  frame_ = *parsed.header;
  if (!is_in_sequence()) return false;
  input_.pop(frame_.size());
  placed_ = 0;
  heard_ = open_ = true;
  return true;
}

void Receiver::close_frame() noexcept {
  input_.pop(left() + frame_.trailer());
  open_ = placing_ = false;
}

bool Receiver::is_in_sequence() noexcept {
  if (frame_.op == Op::kWrite) {
    written_ = (std::exchange(write_has_ended_, frame_.last) ? 0 : written_) + frame_.payload;
    return true;
  }
  if (frame_.is_request()) return frame_.tag == ++reads_ || fail(Fault::kSequence);
  if (frame_.op == Op::kAtomicResponse) {
    return frame_.tag == ++atomic_responses_ || fail(Fault::kSequence);
  }
  if (!frame_.is_send()) return true;
  if (frame_.tag != sends_ + 1) return fail(Fault::kSequence);
  if (frame_.offset != send_offset_) return fail(Fault::kOffset);
  sends_ += frame_.last;
  send_offset_ = frame_.last ? 0 : send_offset_ + frame_.payload;
  return true;
}

bool Receiver::take_frame(bool use_backlog) noexcept {
  if (frame_.is_send()) return take_send(use_backlog);
  if (frame_.op == Op::kWrite) return take_write();
  if (drops_reads_ && frame_.op != Op::kTerminate) [[unlikely]] {
    placing_ = false;
    return frame_is_here();
  }
  return frame_.op == Op::kReadResponse ? take_response() : take_control();
}

bool Receiver::take_send(bool use_backlog) noexcept {
  if (is_rtr_ || drops_sends_) [[unlikely]] {
    if (!frame_is_here()) return false;
    is_rtr_ = false;
    return true;
  }
  if (frame_.is_immediate()) [[unlikely]]
    return take_immediate();
  target_ = backlog_.empty() ? backlog_.receive_for(frame_) : nullptr;
  if (target_) [[likely]]
    return take_payload() && backlog_.placed(frame_);
  // A program that is about to post its next receive is spared a copy.
  if (!use_backlog) {
    state_ = State::kParked;
    return false;
  }
  return frame_is_here() &&
         (stream_.queue_pair.drop_unreceived(frame_.last) ||
          backlog_.push(frame_, input_.front().first(frame_.payload)) || stall());
}

// It goes on as an empty frame, with the data as its key, that ends at the write's length.
bool Receiver::take_immediate() noexcept {
  if (!frame_is_here()) return false;
  Header notice{.op = frame_.op, .tag = frame_.tag, .offset = written_};
  std::memcpy(&notice.key, input_.front().data(), sizeof notice.key);
  const bool taken = backlog_.empty() && backlog_.receive_for(notice)
                         ? backlog_.placed(notice)
                         : stream_.queue_pair.drop_unreceived(true) || backlog_.push(notice, {});
  if (!taken) return stall();
  written_ = 0;
  return true;
}

memory::Permit Receiver::check_write() const noexcept {
  if (frame_.payload == 0) return {};
  return stream_.queue_pair.check_remote(frame_.tag, frame_.offset, frame_.payload,
                                         memory::kRemoteWrite);
}

bool Receiver::take_write() noexcept {
  const memory::Permit permit = check_write();
  target_ = nullptr;
  may_fault_ = permit.may_fault;
  if (!permit) return fail(write_fault(permit.denial));
  if (!take_payload()) return false;
  // Empty writes are as a rule the device's own.
  if (frame_.payload > 0) stream_.queue_pair.note_peer_write(frame_.payload, frame_.last);
  return true;
}

bool Receiver::take_response() noexcept {
  if (frame_.tag == kConfirmingSink) {
    if (frame_.payload > 0 || !frame_.last) return fail(Fault::kTaggedBounds);
    return frame_is_here() && (tracker_.confirm(frame_.offset) || fail(Fault::kOpcode));
  }
  target_ = tracker_.oldest_read();
  if (!target_ || target_->opcode != tavor::Opcode::kRead) return fail(Fault::kOpcode);
  const uint64_t end = response_offset_ + frame_.payload;
  const bool fits = frame_.last ? end == target_->length : end <= target_->length;
  if (frame_.tag != kProgramSink || frame_.offset != response_offset_ || !fits) {
    tavor::QueuePair::blame(*target_, tavor::Status::kBadResponse);
    return fail(frame_.tag != kProgramSink ? Fault::kTaggedKey : Fault::kTaggedBounds);
  }
  if (!take_payload()) return false;
  response_offset_ = frame_.last ? 0 : end;
  if (frame_.last) tracker_.read_finished(*target_);
  return true;
}

bool Receiver::take(const AtomicResponse& response) noexcept {
  Entry* atomic = tracker_.oldest_read();
  if (!atomic || !is_atomic(atomic->opcode)) return fail(Fault::kOpcode);
  if (response.id != static_cast<uint32_t>(atomic->device_word)) {
    tavor::QueuePair::blame(*atomic, tavor::Status::kBadResponse);
    return fail(Fault::kMalformed);
  }
  const Bytes old_value = std::as_bytes(std::span(&response.old_value, 1));
  if (!stream_.queue_pair.scatter(*atomic, 0, old_value, true))
    return stream_.fail_locally(*atomic);
  tracker_.read_finished(*atomic);
  return true;
}

bool Receiver::take_control() noexcept {
  if (!frame_is_here()) return false;
  const Bytes payload = input_.front().first(frame_.payload);
  if (frame_.op == Op::kReadRequest) {
    return framer_.respond(frame_, ReadRequest::decode(payload.data()));
  }
  if (frame_.op == Op::kAtomicRequest) {
    const std::optional<AtomicRequest> request = AtomicRequest::decode(payload.data());
    return request ? framer_.respond(frame_, *request) : fail(Fault::kOpcode);
  }
  if (frame_.op == Op::kAtomicResponse) return take(AtomicResponse::decode(payload.data()));
  const Terminate terminate = Terminate::decode(payload);
  base::log(base::Log::kError, "the peer terminated a connection with error %04x",
            static_cast<unsigned>(terminate.fault));
  tracker_.blame(terminate);
  stream_.broken = true;
  return false;
}

// True once the whole payload is in place. Its last part stays in the input, for close_frame().
bool Receiver::take_payload() noexcept {
  placing_ = true;
  const Bytes here = input_.front();
  if (frame_is_here()) return place(here.first(left()), true);

  const size_t body = std::min(here.size(), left() - std::min<size_t>(left(), memory::kTail));
  if (body > 0 && place(here.first(body), false)) {
    placed_ += body;
    input_.pop(body);
  }
  return false;
}

bool Receiver::place(Bytes bytes, bool last) noexcept {
  const uint64_t at = frame_.offset + placed_;
  if (target_) {
    return stream_.queue_pair.scatter(*target_, at, bytes, last) || stream_.fail_locally(*target_);
  }
  auto* to = reinterpret_cast<std::byte*>(at);
  return bytes.empty() || memory::store(to, bytes.data(), bytes.size(), last, may_fault_) ||
         fail(Fault::kTaggedKey);
}

}  // namespace iwarp
