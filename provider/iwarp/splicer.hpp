// Gives a stream of long batches to TCP by reference, out of a ring of pages that are used again.
#pragma once

#include <array>

#include "base/mapping.hpp"
#include "provider/iwarp/socket.hpp"
#include "provider/memory/chooser.hpp"

namespace iwarp {

/// An ordinary send has the kernel allocate pages, clear them and copy to them. When the pages
/// were last read by a distant core, each of their cache lines is a miss. Here we make the one
/// copy, by streaming stores, and splice() lends TCP the pages. That has its own cost for each
/// page, so the two ways compete. Without it, 64 KiB sends lose 30% between near cores and
/// 60% between distant ones.
///
/// TCP never says when it is done with them, but the answer to a later Read Request does: the peer
/// has then read all that came before. A ring serves one connection only, so a peer that answers
/// too soon garbles nothing but its own stream. It can be destroyed at any time, because the kernel
/// keeps the pages that it still needs. The program's own pages are never lent: after a flush it
/// could change bytes that the peer has yet to read.
class Splicer {
 public:
  static constexpr size_t kChunk = 272 << 10;  // Four hold the longest batch.

  Splicer();

  /// As Socket::send(), now that the first `answers` Read Requests have been answered.
  size_t send(Socket& socket, std::span<const iovec> pieces, size_t size,
              uint32_t answers) noexcept;
  /// The same with no choice, unless the ring is full.
  size_t send_by_ring(Socket& socket, std::span<const iovec> pieces, size_t size,
                      uint32_t answers) noexcept;
  /// What has just been sent is free again with that many answers. Says how many chunks it took.
  uint32_t lend_until(uint32_t answers) noexcept;

 private:
  static constexpr size_t kRingSize = 4 << 20;
  static constexpr size_t kChunks = kRingSize / kChunk;
  static constexpr uint32_t kLap = kRingSize;

  bool has_room(size_t size, uint32_t answers) noexcept;
  size_t send_chunk(Socket& socket, std::span<std::byte> bytes, bool more) noexcept;

  base::Mapping ring_{kRingSize};
  base::Fd pipe_out_;
  base::Fd pipe_in_;
  memory::Chooser chooser_{2, kLap};  // Way 1 is the ring.
  bool refused_ = false;              // By the kernel: a seccomp filter, perhaps.

  // Chunks are sent, lent and free in turn: free_ <= lent_ <= sent_.
  uint64_t sent_ = 0;
  uint64_t lent_ = 0;
  uint64_t free_ = 0;
  std::array<uint32_t, kChunks> free_at_{};
};

}  // namespace iwarp
