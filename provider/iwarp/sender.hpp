// Gives a connection's frames to TCP, many to a system call.
#pragma once

#include "provider/iwarp/framer.hpp"

namespace iwarp {

class Sender {
 public:
  enum class State : uint8_t {
    kIdle,     // Nothing can be sent until something is posted or arrives.
    kBusy,     // There is more, after others have had their turn.
    kBlocked,  // The socket is full.
  };

  Sender(Stream& stream, Ledger& ledger, Framer& framer, Pool& pool) noexcept
      : stream_(stream), ledger_(ledger), framer_(framer), backlog_(pool) {}

  /// Sends a bounded amount. True if it sent anything.
  bool push(Batch& batch) noexcept;
  State state() const noexcept { return state_; }

  /// The rest of the frames that TCP has taken a part of. It is a copy, so that a key can be
  /// revoked, or the connection be ended, at any time.
  Fifo& backlog() noexcept { return backlog_; }

 private:
  bool send_batch(Batch& batch) noexcept;

  Stream& stream_;
  Ledger& ledger_;
  Framer& framer_;
  Fifo backlog_;
  State state_ = State::kIdle;
};

/// True if nothing is left.
bool send_all(Socket& socket, Fifo& bytes) noexcept;

}  // namespace iwarp
