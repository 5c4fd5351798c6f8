// Where a record's payload lies. It fits in its slot, or the slot says where it is.
//
//   area   A few KiB of the channel's own. It is always there, and carries anything in the end.
//   pool   The sender's, for all its peers. A peer maps it only once large transfers flow.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/mapping.hpp"
#include "provider/memory/kernel_copy.hpp"
#include "provider/shm/ring.hpp"
#include "provider/shm/ways.hpp"

namespace shm {

struct PlaceRules {
  uint32_t size;
  uint32_t chunk;    // Is handed to one ring at a time.
  uint32_t share;    // How many chunks one ring may hold, so all that a stopped peer can.
  uint32_t longest;  // Payload.
};

inline constexpr std::array<PlaceRules, kPlaceCount> kPlaces{{
    {.size = kAreaSize, .chunk = kAreaSize / 2, .share = 2, .longest = kAreaSize / 2},
    {.size = kPoolSize, .chunk = 64 << 10, .share = 8, .longest = kFragment},
}};

constexpr const PlaceRules& rules_of(Place place) { return kPlaces[static_cast<size_t>(place)]; }

/// A payload outside its slot costs a second cache miss. Up to this length, both sides expect the
/// next right behind the last, and fetch it along with its slot: 6 to 20% of such a message's time.
inline constexpr uint32_t kLongestExpected = 256;

constexpr uint32_t in_whole_lines(uint32_t length) {
  return (length + base::kCacheLine - 1) / base::kCacheLine * base::kCacheLine;
}

/// Room for the payload of the next record.
struct Space {
  explicit operator bool() const noexcept { return data; }

  std::byte* data = nullptr;
  uint32_t length = 0;
  Location location{};  // Unless it is in the slot.
};

/// The sender's side of one place's memory. Rings take its chunks in turn, and skip those in use.
class Arena {
 public:
  class Cursor;

  Arena(Place place, std::byte* memory)
      : place_(place), memory_(memory), chunks_(rules_of(place).size / rules_of(place).chunk) {}

 private:
  struct Chunk {
    Cursor* holder = nullptr;
    uint32_t free_at = 0;  // How many records the holder's peer must have read.
  };

  Place place_;
  std::byte* memory_;
  std::vector<Chunk> chunks_;
  size_t next_ = 0;
};

/// One ring's use of an arena.
class Arena::Cursor {
 public:
  enum class Room : uint8_t { kEnough, kShareUsed, kHeldByOthers };

  Cursor(Arena& arena, RingWriter& ring) noexcept;
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor();

  Room make_room(uint32_t length) noexcept {
    return length <= end_ - at_ ? Room::kEnough : take_chunk();
  }
  /// For the next record, once it has that room.
  Space take(uint32_t length) noexcept {
    const uint32_t offset = at_;
    at_ += in_whole_lines(length);
    chunk_->free_at = *newest_ = ring_.written() + 1;
    return {arena_.memory_ + offset, length, {arena_.place_, 0, offset}};
  }
  /// What is left of its chunk.
  std::span<std::byte> ahead() const noexcept { return {arena_.memory_ + at_, end_ - at_}; }
  void skip(uint32_t length) noexcept { at_ += std::min(length, end_ - at_); }
  const PlaceRules& rules() const noexcept { return rules_of(arena_.place_); }

  bool is_compact = false;  // As in Way.

 private:
  Room take_chunk() noexcept;

  Arena& arena_;
  RingWriter& ring_;
  Chunk* chunk_ = nullptr;
  uint32_t at_ = 0;
  uint32_t end_ = 0;
  std::array<uint32_t, rules_of(Place::kPool).share> free_at_;  // Of its latest chunks,
  uint32_t* newest_ = free_at_.data();                          // in a circle.
};

/// A lane's pool.
struct Pool {
  base::Fd file = base::make_memory_file("udapl-pool", kPoolSize);
  base::Mapping mapping{file.get(), kPoolSize, base::Mapping::Mode::kWritable};
  Arena arena{Place::kPool, mapping.data()};
};

/// Picks a place and a way for each payload.
class PayloadWriter {
 public:
  /// `offer_pool` sends the peer our pool to map, and returns it; or null if it cannot.
  PayloadWriter(RingWriter& ring, const Half& ours, const Half& theirs, std::optional<bool> lends,
                std::function<Arena*()> offer_pool);

  /// For as much as one record can carry of the `rest` of a message. Empty until the peer reads on.
  Space reserve(Kind kind, uint32_t rest) noexcept {
    if (!ring_.has_free_slot()) [[unlikely]]
      return {};
    if (is_inline(kind, rest)) return {ring_.body() + target_size(kind), rest};
    const uint32_t length = memory::next_part(rest, kFragment);
    if (!pool_ || pool_->make_room(length) != Room::kEnough) [[unlikely]]
      return reserve_slowly(kind, rest);
    return pool_->take(length);
  }
  /// The same for all of a send, if there is room at hand.
  Space reserve_whole(uint32_t length) noexcept {
    if (!ring_.has_free_slot()) return {};
    if (is_inline(Kind::kSend, length)) return {ring_.body(), length};
    const bool fits =
        length <= cursor().rules().longest && cursor().make_room(length) == Room::kEnough;
    return fits ? cursor().take(length) : Space{};
  }
  /// Whether reserve() would succeed for any message.
  bool has_room() noexcept;

  bool lends(uint32_t length) noexcept { return ways_.lends(length); }
  /// How to fill a space with part of a message of that length.
  memory::Copy choose_way(Space& space, uint32_t length) noexcept {
    const Way& way = kWays[space.location.way = ways_.choose(length)];
    if (pool_) pool_->is_compact = way.is_compact;
    return way.in;
  }
  /// As in Ways.
  void moved(uint32_t length, Company company) noexcept { ways_.moved(length, company); }

  /// After a payload that was outside its slot.
  void wrote(uint32_t length, bool streaming) noexcept {
    lone_ = streaming ? 0 : length;
    warm_ = to_warm_ = 0;
    if (!pool_) [[unlikely]]
      consider_pool((streamed_ = streaming ? streamed_ + length : 0) >= kLongStream);
    if (streaming && length < kPage / 2 && cursor().ahead().size() >= kPage) {
      prefetch(cursor().ahead().subspan(kPage - length, length));
    }
  }
  /// For when our next message is expected at once.
  void prefetch_next() noexcept {
    if (lone_ <= kLongestExpected && lone_ <= cursor().ahead().size()) {
      prefetch(cursor().ahead().first(lone_));
    }
  }
  /// For an idle moment: takes the place for another long payload like the last from the reader's
  /// cache, a little at a time. Lone messages of 1 to 16 KiB take 40 to 200% longer without.
  void warm_up() noexcept {
    if (lone_ > kLongestExpected || warm_ < to_warm_) warm_some();
  }

 private:
  using Room = Arena::Cursor::Room;

  static constexpr uint32_t kPage = 4096;  // The reader's processor prefetches within one.
  static constexpr uint32_t kLongStream = 32 << 10;
  static constexpr uint32_t kLap = rules_of(Place::kPool).share * rules_of(Place::kPool).chunk;

  static void prefetch(std::span<std::byte> place) noexcept {
    for (size_t at = 0; at < place.size(); at += base::kCacheLine)
      base::prefetch_for_write(&place[at]);
  }
  Arena::Cursor& cursor() noexcept { return pool_ ? *pool_ : area_; }
  void warm_some() noexcept;
  void consider_pool(bool wanted) noexcept;
  Space reserve_slowly(Kind kind, uint32_t rest) noexcept;
  Arena::Cursor* cursor_with_room(uint32_t rest) noexcept;

  RingWriter& ring_;
  std::optional<Arena::Cursor> pool_;  // Once the peer has mapped it.
  uint32_t lone_ = 0;  // The length of the latest payload, unless it was part of a stream.
  uint32_t warm_ = 0;  // These two count from the cursor.
  uint32_t to_warm_ = 0;
  uint32_t streamed_ = 0;  // Through the area, in a row.
  Arena area_arena_;
  Arena::Cursor area_;
  const Control& theirs_;
  Arena* offered_ = nullptr;
  uint32_t wishes_for_pool_ = 0;
  std::function<Arena*()> offer_pool_;
  Ways ways_;
};

/// Finds each payload, wherever it is.
class PayloadReader {
 public:
  explicit PayloadReader(const Half& theirs) noexcept { add(Place::kArea, theirs.area); }

  void add(Place place, const std::byte* memory) noexcept {
    places_[static_cast<size_t>(place)] = {memory, rules_of(place).size};
  }

  /// Its bytes are null if the peer names a place that it has not shared, or an unknown way.
  memory::Source find(const SlotReader& slot, Kind kind, uint32_t length) const noexcept {
    if (is_inline(kind, length)) return slot.inline_payload(kind, length);
    const auto [place, way, offset] = slot.location(kind);
    const provider::Bytes memory = places_[static_cast<size_t>(place) % kPlaceCount];
    if (length > kFragment || uint64_t{offset} + length > memory.size() || way >= kWays.size()) {
      return {};
    }
    return {memory.subspan(offset, length), kWays[way].out};
  }

  /// A message has been found there.
  void expect_after(provider::Bytes payload) noexcept {
    const auto length = static_cast<uint32_t>(payload.size());
    expected_ =
        is_inline(Kind::kSend, length) || length > kLongestExpected ? 0 : in_whole_lines(length);
    next_ = payload.data() + expected_;
  }
  void prefetch_next() const noexcept {
    for (uint32_t at = 0; at < expected_; at += base::kCacheLine) __builtin_prefetch(next_ + at);
  }

 private:
  const std::byte* next_ = nullptr;
  uint32_t expected_ = 0;
  std::array<provider::Bytes, kPlaceCount> places_;
};

}  // namespace shm
