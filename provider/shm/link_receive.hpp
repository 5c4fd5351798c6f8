// The common case of a link's receiving side, inline in the channel's loop.
#pragma once

#include "provider/shm/channel.hpp"

namespace shm {

template <bool kInline, uint32_t kMost>
inline uint32_t Link::take_sends(RingReader& ring, PayloadReader& payloads, Header first) noexcept {
  RingReader::Scout<kMost> in(ring);
  const auto payload_of = [&](size_t length) {
    return kInline ? in.inline_payload(Kind::kSend, length)
                   : payloads.find(in, Kind::kSend, length);
  };
  const memory::Source payload = payload_of(first.length());
  if (!is_open() || !backlog_.empty() || (!kInline && !payload.data())) [[unlikely]]
    return 0;
  const auto advance = [&, like = first](memory::Source& message) mutable {
    if (kMost == 1 || !in.advance()) return false;
    const Header next = in.header();
    size_t length = message.size();
    like = like.successor();
    if (next.word() != like.word()) [[unlikely]] {
      if (!next.differs_only_in_length(like) ||
          next.length() > (kInline ? sizeof(Slot::body) : kLongestOfARun)) {
        return false;
      }
      like = next;
      length = next.length();
    }
    in.prefetch();
    message = payload_of(length);
    return kInline || message.data();
  };
  const auto [count, bytes] = queue_pair_->receive_run(payload, advance);
  if (count == 0) [[unlikely]]
    return 0;
  const Ack ack = ring.ahead(count - 1).ack();
  ring.consume(count);
  if (count == 1) payloads.expect_after(payload);
  served(Kind::kSend, first.flags(), {count, count * kRecordOverhead + bytes});
  if (ack != acknowledged_) take_ack(ack);
  return count;
}

inline bool Link::take_ack(Ack ack) noexcept {
  if (sent_.requests - ack.requests > sent_.requests - acknowledged_.requests ||
      sent_.credit - ack.credit > sent_.credit - acknowledged_.credit) [[unlikely]] {
    protocol_error("an acknowledgement of what was never sent");
    return false;
  }
  acknowledged_ = ack;
  if (borrowed_ > 0 || !queue_pair_->requests().idle()) acknowledged();
  return true;
}

inline void Link::served(Kind kind, uint8_t flags, Ack more) noexcept {
  served_.requests += more.requests;
  served_.credit += more.credit;
  const bool urgent =
      (flags & kWantsAck) || served_.credit - credit_returned_ >= kOwnCredit / 4 * 3;
  // Another write's acknowledgement waits a round, in the hope of riding on an answer.
  if ((urgent || (is_write(static_cast<tavor::Opcode>(kind)) && (flags & kLast))) && is_open()) {
    ack_due_ = true;
    channel_->schedule(*this, urgent);
  }
}

}  // namespace shm
