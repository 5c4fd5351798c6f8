// Decides when a connection's requests are complete, on a wire that acknowledges nothing.
#pragma once

#include "provider/iwarp/stream.hpp"

namespace iwarp {

/// A send is complete once TCP has it, a read with its response, and a write when any later read
/// is answered; but towards a peer that cannot be sent empty reads, a write is like a send.
/// A request's place is the number of sends, writes and reads before it.
class Ledger {
 public:
  explicit Ledger(Stream& stream) noexcept : stream_(stream), queue_pair_(stream.queue_pair) {}

  /// Takes on the posted requests that may start, and says how many bytes they have to send.
  size_t admit() noexcept {
    size_t bytes = 0;
    for (; Entry* entry = queue_pair_.next_request(); ++admitted_) {
      if (entry->opcode != tavor::Opcode::kRead) bytes += entry->length;
      queue_pair_.issued(*entry);
    }
    return bytes;
  }
  uint64_t admitted() const noexcept { return admitted_; }
  Entry& at(uint64_t place) noexcept { return queue_pair_.requests().unfinished(place - retired_); }
  /// How many Read Requests have had their whole response.
  uint32_t answers() const noexcept { return answers_; }

  /// The requests before `place` are in frames, as are `reads` Read Requests in all.
  void framed(uint64_t place, uint32_t reads) noexcept {
    framed_ = place;
    reads_ = reads;
  }
  /// TCP has all those frames.
  void handed_over() noexcept {
    handed_over_ = framed_;
    retire_complete();
  }

  /// The response to a confirming read that followed the requests before `place`.
  /// False if we have sent no such read.
  bool confirm(uint64_t place) noexcept;
  /// The program's read that a response must be for, or null.
  Entry* read_being_answered() noexcept;
  void answered(Entry& read) noexcept;

  /// Finds the request that the peer complains of. Those before it have succeeded.
  void blame(const Terminate& complaint) noexcept;
  /// Before an orderly end: lets go of what TCP has and nobody has asked to hear about.
  void write_off() noexcept;

 private:
  void retire(Entry& entry) noexcept {
    ++retired_;
    queue_pair_.retire(entry);
  }
  void retire_complete() noexcept;
  void placed_before(uint64_t place) noexcept;

  Stream& stream_;
  tavor::QueuePair& queue_pair_;
  uint64_t admitted_ = 0;
  uint64_t framed_ = 0;
  uint64_t handed_over_ = 0;
  uint64_t placed_ = 0;
  uint64_t retired_ = 0;
  uint32_t reads_ = 0;
  uint32_t answers_ = 0;
};

}  // namespace iwarp
