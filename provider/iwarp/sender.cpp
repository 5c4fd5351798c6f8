#include "provider/iwarp/sender.hpp"

namespace iwarp {
namespace {

constexpr unsigned kBatchesPerTurn = 4;

/// Where a batch can be cut if TCP takes only a part. Whatever lies before the next cut is saved.
struct Cut {
  static constexpr size_t kSpacing = 32 << 10;

  size_t size;
  Framer::Cursor cursor;
};

}  // namespace

bool send_all(Socket& socket, Fifo& bytes) noexcept {
  while (!bytes.empty()) {
    const size_t sent = socket.send(bytes.front());
    if (sent == 0) return false;
    bytes.pop(sent);
  }
  return true;
}

bool Sender::push(Batch& batch) noexcept {
  bool sent = !backlog_.empty();
  state_ = State::kBlocked;
  if (!stream_.socket.can_send() || !send_all(stream_.socket, backlog_)) return false;
  ledger_.handed_over();

  state_ = State::kBusy;
  for (unsigned turn = 0; turn < kBatchesPerTurn && state_ == State::kBusy; ++turn) {
    sent |= send_batch(batch);
  }
  return sent;
}

bool Sender::send_batch(Batch& batch) noexcept {
  ledger_.admit();
  // A bind waits for every completion before it.
  if (stream_.queue_pair.requests().unissued()) framer_.await_writes();

  union Cuts {  // Left unset: most batches need two of them.
    Cuts() {}
    Cut at[(Batch::kLongest + kLongestFrame) / Cut::kSpacing + 2];
  } cuts;
  Cut* cut = std::construct_at(cuts.at, Cut{0, framer_.cursor});
  batch.start(stream_.terms.crc);
  while (!batch.full() && !stream_.broken && framer_.add_frame(batch)) {
    if (batch.size() >= cut->size + Cut::kSpacing) *++cut = {batch.size(), framer_.cursor};
  }
  if (batch.size() == 0) {
    state_ = State::kIdle;
    return false;
  }
  *++cut = {batch.size(), framer_.cursor};

  const size_t sent = stream_.socket.send(batch.pieces());
  if (sent < batch.size()) {
    state_ = State::kBlocked;
    for (cut = cuts.at; cut->size < sent;) ++cut;
    framer_.cursor = cut->cursor;
    if (!batch.save(sent, cut->size, backlog_)) {
      stream_.socket.half_close();  // In mid-frame, so not even a Terminate can follow.
      return stream_.fail({Fault::kLocal});
    }
  }
  framer_.commit();
  if (backlog_.empty()) ledger_.handed_over();
  return sent > 0;
}

}  // namespace iwarp
