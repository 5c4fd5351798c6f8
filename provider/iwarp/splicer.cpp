#include "provider/iwarp/splicer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "provider/memory/copy.hpp"

namespace iwarp {

Splicer::Splicer() {
  madvise(ring_.data(), kRingSize, MADV_HUGEPAGE);  // They are much cheaper to lend.
  std::memset(ring_.data(), 0, kRingSize);          // Or page faults would decide the first trial.
  const base::Fd::Opening opening;
  int ends[2];
  base::check(pipe2(ends, O_CLOEXEC | O_NONBLOCK), "opening a pipe");
  pipe_out_ = base::Fd::adopt(ends[0]);
  pipe_in_ = base::Fd::adopt(ends[1]);
  base::check(fcntl(pipe_in_.get(), F_SETPIPE_SZ, kChunk), "sizing a pipe");
}

size_t Splicer::send(Socket& socket, std::span<const iovec> pieces, size_t size,
                     uint32_t answers) noexcept {
  const size_t sent =
      chooser_.way() == 0 ? socket.send(pieces) : send_by_ring(socket, pieces, size, answers);
  chooser_.moved(sent);
  return sent;
}

bool Splicer::has_room(size_t size, uint32_t answers) noexcept {
  while (free_ < lent_ && static_cast<int32_t>(answers - free_at_[free_ % kChunks]) >= 0) ++free_;
  return !refused_ && size <= (kChunks - (sent_ - free_)) * kChunk;
}

size_t Splicer::send_by_ring(Socket& socket, std::span<const iovec> pieces, size_t size,
                             uint32_t answers) noexcept {
  if (!has_room(size, answers)) return socket.send(pieces);
  size_t sent = 0;
  size_t offset = 0;  // In the first of `pieces`.
  while (sent < size) {
    const std::span chunk(ring_.data() + sent_ % kChunks * kChunk, std::min(size - sent, kChunk));
    for (size_t filled = 0; filled < chunk.size();) {
      const iovec& piece = pieces.front();
      const size_t part = std::min(piece.iov_len - offset, chunk.size() - filled);
      memory::copy_streaming(&chunk[filled], static_cast<const std::byte*>(piece.iov_base) + offset,
                             part);
      filled += part;
      offset += part;
      if (offset < piece.iov_len) continue;
      pieces = pieces.subspan(1);
      offset = 0;
    }
    const size_t taken = send_chunk(socket, chunk, sent + chunk.size() < size);
    sent_ += taken > 0;
    sent += taken;
    if (taken < chunk.size()) break;
  }
  return sent;
}

size_t Splicer::send_chunk(Socket& socket, std::span<std::byte> bytes, bool more) noexcept {
  const iovec pages{bytes.data(), bytes.size()};
  const long piped = syscall(SYS_vmsplice, pipe_in_.get(), &pages, 1, SPLICE_F_NONBLOCK);
  const std::optional<size_t> taken =
      piped > 0 ? socket.splice(pipe_out_, piped, more) : std::nullopt;
  if (!taken) {
    base::log(base::Log::kGeneral, "no splicing to a TCP socket: %m");
    refused_ = true;
    return 0;
  }
  // The pipe must be empty for the next chunk. What is left in it is read back to where it lies.
  if (const size_t left = piped - *taken) {
    refused_ = syscall(SYS_read, pipe_out_.get(), &bytes[*taken], left) != static_cast<long>(left);
  }
  return *taken;
}

uint32_t Splicer::lend_until(uint32_t answers) noexcept {
  const auto count = static_cast<uint32_t>(sent_ - lent_);
  while (lent_ < sent_) free_at_[lent_++ % kChunks] = answers;
  return count;
}

}  // namespace iwarp
