// The common cases of a link's receiving side, inline in the peer's loop.
#pragma once

#include "provider/shm/peer.hpp"

namespace shm {

inline Link::Taken Link::take(const Record& record, Receipt receipt, bool may_hold) noexcept {
  if (state_ == State::kOpen && receipt != acknowledged_ && !take_receipt(receipt)) [[unlikely]] {
    return Taken::kDone;
  }
  if (state_ == State::kOpen && record.kind <= Kind::kRead && backlog_.empty() && serve(record))
      [[likely]] {
    return Taken::kDone;
  }
  return take_rare(record, may_hold);
}

inline bool Link::take_receipt(Receipt receipt) noexcept {
  if (sent_.requests - receipt.requests > sent_.requests - acknowledged_.requests ||
      sent_.credit - receipt.credit > sent_.credit - acknowledged_.credit) [[unlikely]] {
    protocol_error("a receipt for what was never sent");
    return false;
  }
  acknowledged_ = receipt;
  if (borrowed_ > 0 || !queue_pair_->requests().idle()) acknowledged();
  return true;
}

/// False if the request must wait for a receive. A bad one ends the link.
inline bool Link::serve(const Record& request) noexcept {
  if (request.kind != Kind::kSend) {
    return request.kind == Kind::kWrite ? serve_write(request) : serve_read(request);
  }
  tavor::Entry* receive = queue_pair_->claim_receive();
  if (!receive) [[unlikely]]
    return false;
  if (request.length > receive->length - received_offset_) [[unlikely]] {
    receive_failed(*receive, tavor::Status::kLocalLength);
    return true;
  }
  if (!queue_pair_->scatter(*receive, received_offset_, request.payload(), request.has(kLast)))
      [[unlikely]] {
    receive_failed(*receive, tavor::Status::kLocalProtection);
    return true;
  }
  received_offset_ += request.length;
  if (request.has(kLast)) {
    queue_pair_->received(std::exchange(received_offset_, 0), request.has(kSolicited));
  }
  served(request);
  return true;
}

inline void Link::served(const Record& request) noexcept {
  served_.requests += request.has(kLast);
  served_.credit += credit_for(request.length);
  const bool urgent =
      request.has(kWantsReceipt) || served_.credit - credit_returned_ >= kOwnCredit / 2;
  // Another write's receipt waits a round, in the hope of riding on an answer.
  if ((urgent || (request.kind == Kind::kWrite && request.has(kLast))) && state_ == State::kOpen) {
    receipt_due_ = true;
    peer_->schedule(*this, urgent);
  }
}

}  // namespace shm
