#include "provider/shm/payloads.hpp"

namespace shm {
namespace {

/// An offer can fail, or find the peer short of descriptors, so it is made again now and then.
constexpr uint32_t kWishesPerOffer = 4096;

}  // namespace

Arena::Cursor::Cursor(Arena& arena, RingWriter& ring) noexcept : arena_(arena), ring_(ring) {
  free_at_.fill(ring.written() - kSlots);
}

Arena::Cursor::~Cursor() {
  for (Chunk& chunk : arena_.chunks_) {
    if (chunk.holder == this) chunk = {};
  }
}

Arena::Cursor::Room Arena::Cursor::take_chunk() noexcept {
  uint32_t* oldest = &free_at_[(newest_ - free_at_.data() + 1) % rules().share];
  if (!ring_.is_read(*oldest)) return Room::kShareUsed;
  if (is_compact && arena_.next_ >= rules().share) arena_.next_ = 0;
  for (size_t tried = 0; tried < arena_.chunks_.size(); ++tried) {
    const size_t index = arena_.next_;
    if (++arena_.next_ == arena_.chunks_.size()) arena_.next_ = 0;
    Chunk& chunk = arena_.chunks_[index];
    if (Cursor* holder = chunk.holder) {
      if (!holder->ring_.is_read(chunk.free_at)) continue;
      if (holder->chunk_ == &chunk) holder->at_ = holder->end_;  // It has been idle.
    }
    chunk_ = &(chunk = {this, *oldest});
    newest_ = oldest;
    at_ = index * rules().chunk;
    end_ = at_ + rules().chunk;
    return Room::kEnough;
  }
  return Room::kHeldByOthers;
}

PayloadWriter::PayloadWriter(RingWriter& ring, const Half& ours, const Half& theirs,
                             std::optional<bool> lends, std::function<Arena*()> offer_pool)
    : ring_(ring),
      area_arena_(Place::kArea, ours.area),
      area_(area_arena_, ring),
      theirs_(theirs.control),
      offer_pool_(std::move(offer_pool)),
      // A way finds the pool's lines where the last one left them, until it has been once round.
      ways_(kLap, kPoolSize / kLap, lends) {}

void PayloadWriter::consider_pool(bool wanted) noexcept {
  if (offered_ && theirs_.has_mapped_pool.load(std::memory_order_relaxed)) {
    pool_.emplace(*offered_, ring_);
  } else if (wanted && wishes_for_pool_++ % kWishesPerOffer == 0) {
    if (Arena* pool = offer_pool_()) offered_ = pool;
  }
}

// By stores, for the reason given at RingWriter::claim_ahead.
void PayloadWriter::warm_some() noexcept {
  constexpr uint32_t kAtOnce = 1024;
  if (lone_ > kLongestExpected) {
    to_warm_ = std::min(std::exchange(lone_, 0), cursor().rules().longest);
    cursor().skip(kPage);
    cursor().make_room(to_warm_);
  }
  const std::span<std::byte> ahead = cursor().ahead();
  to_warm_ = std::min<size_t>(to_warm_, ahead.size());
  const uint32_t end = std::min(warm_ + kAtOnce, to_warm_);
  for (; warm_ < end; warm_ += base::kCacheLine) ahead[warm_] = {};
}

// A ring waits only for its own peer: if others hold the pool, it goes on through its area.
Arena::Cursor* PayloadWriter::cursor_with_room(uint32_t rest) noexcept {
  if (!pool_) consider_pool(false);
  for (Arena::Cursor* cursor : {pool_ ? &*pool_ : nullptr, &area_}) {
    if (!cursor) continue;
    const Room room = cursor->make_room(memory::next_part(rest, cursor->rules().longest));
    if (room != Room::kHeldByOthers) return room == Room::kEnough ? cursor : nullptr;
  }
  return nullptr;
}

Space PayloadWriter::reserve_slowly(Kind kind, uint32_t rest) noexcept {
  Arena::Cursor* cursor = cursor_with_room(rest);
  const bool is_large = kind <= Kind::kResponse && (!cursor || rest > cursor->rules().longest);
  if (is_large && !pool_) consider_pool(true);
  return cursor ? cursor->take(memory::next_part(rest, cursor->rules().longest)) : Space{};
}

bool PayloadWriter::has_room() noexcept {
  return ring_.has_free_slot() && cursor_with_room(kFragment);
}

}  // namespace shm
