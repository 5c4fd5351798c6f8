// Sends that have arrived: they go to a posted receive, or wait for one.
#pragma once

#include "provider/iwarp/fifo.hpp"
#include "provider/iwarp/stream.hpp"

namespace iwarp {

/// The wire has no flow control for sends. To leave an early one in the socket would hold up all
/// that is behind it, the answers to our own reads included, so up to a limit we set it aside.
class Inbox {
 public:
  Inbox(Stream& stream, Pool& pool) noexcept : stream_(stream), pool_(pool), early_(pool) {}

  bool empty() const noexcept { return early_.empty(); }

  /// The receive for a frame that is next in line. Null if there is none, or the stream has failed.
  Entry* receive_for(const Header& header) noexcept {
    Entry* receive = stream_.queue_pair.claim_receive();
    if (!receive || header.offset + header.payload <= receive->length) [[likely]]
      return receive;
    tavor::QueuePair::blame(*receive, tavor::Status::kLocalLength);
    stream_.fail({Fault::kTooLong, header});
    return nullptr;
  }
  /// The frame's payload is in its receive.
  void placed(const Header& header) noexcept {
    if (!header.last) return;
    stream_.queue_pair.received(header.offset + header.payload, header.op == Op::kSolicitedSend);
  }

  /// False if there is no room.
  bool set_aside(const Header& header, Bytes payload) noexcept;
  /// Moves what was set aside into receives, while there are any.
  void deliver() noexcept;

 private:
  Stream& stream_;
  Pool& pool_;
  Fifo early_;  // Each frame is a Header and its payload.
};

}  // namespace iwarp
