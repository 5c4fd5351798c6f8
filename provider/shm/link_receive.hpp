// The common cases of a link's receiving side, inline in the peer's loop.
#pragma once

#include "provider/shm/peer.hpp"

namespace shm {

[[gnu::always_inline]] inline bool Link::take_whole(const Record& record,
                                                    Receipt receipt) noexcept {
  if (state_ != State::kOpen || !backlog_.empty() || received_offset_ != 0) [[unlikely]]
    return false;
  if (record.kind == Kind::kSend) {
    tavor::Entry* receive = queue_pair_->claim_receive();
    if (!receive || !queue_pair_->scatter_to_first(*receive, 0, record.payload(), true))
      return false;
    queue_pair_->received(record.length, record.has(kSolicited));
  } else {
    const Target& target = record.target;
    if (queue_pair_->check_remote(target.key, target.address, record.length, tavor::kRemoteWrite) !=
        tavor::Denial::kNone) {
      return false;
    }
    tavor::copy_last(reinterpret_cast<std::byte*>(target.address), record.data, record.length);
  }
  served(record);
  if (receipt != acknowledged_) take_receipt(receipt);
  return true;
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

[[gnu::always_inline]] inline void Link::served(const Record& request) noexcept {
  served_.requests += request.has(kLast);
  served_.credit += credit_for(request.length);
  const bool urgent =
      request.has(kWantsReceipt) || served_.credit - credit_returned_ >= kOwnCredit / 4 * 3;
  // Another write's receipt waits a round, in the hope of riding on an answer.
  if ((urgent || (request.kind == Kind::kWrite && request.has(kLast))) && state_ == State::kOpen) {
    receipt_due_ = true;
    peer_->schedule(*this, urgent);
  }
}

}  // namespace shm
