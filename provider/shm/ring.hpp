// The two ends of a single-writer, single-reader ring of records.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/cpu.hpp"
#include "provider/memory/copy.hpp"
#include "provider/shm/layout.hpp"

namespace shm {

/// One side's part of a channel's file.
struct Half {
  Half(ChannelFile& file, size_t side) noexcept
      : control(file.controls[side]),
        slots(file.rings[side].data()),
        area(file.areas[side].data()) {}

  Control& control;
  Slot* slots;
  std::byte* area;
};

class RingWriter {
 public:
  RingWriter(const Half& ours, const Half& theirs) noexcept
      : slots_(ours.slots), their_read_(theirs.control.read) {}

  // A false position only stalls or garbles this ring: every index is taken modulo its size.
  bool has_free_slot() noexcept { return is_read(written_ - kSlots + 1); }
  /// The body of the next record, whose slot must be free.
  std::byte* body() noexcept { return slot().body.data(); }

  /// Calls `fill(body)` and publishes the record. The stores follow each other closely, or a
  /// polling reader would take the line away between them.
  template <class Fill>
  [[gnu::always_inline]] void write(Kind kind, uint8_t flags, uint32_t link, uint32_t length,
                                    Ack ack, Fill fill) noexcept {
    write(Header(kind, flags, link), length, ack, fill);
  }
  template <class Fill>
  [[gnu::always_inline]] void write(Header start, uint32_t length, const Ack& ack,
                                    Fill fill) noexcept {
    Slot& place = slot();
    uint64_t header = start.with(++written_, length).word();
    auto acks = std::bit_cast<uint64_t>(ack);
    asm volatile("" : "+r"(header), "+r"(acks));  // Computed now, not between the stores.
    fill(place.body.data());
    std::memcpy(&place.ack, &acks, sizeof acks);
    place.header.store(header, std::memory_order_release);
  }

  /// Takes a few of the slots to come from the reader's cache, so that no record need wait for one.
  /// Prefetches do so side by side, but some processors ignore them for a line that they share.
  void claim_ahead() noexcept {
    if (!is_claim_due() || !is_read(written_ + 2 * kClaimed - kSlots)) [[likely]]
      return;
    Slot* const slots = slots_;
    const uint32_t position = written_;
    for (size_t n = kClaimed; n < 2 * kClaimed; ++n) {
      Slot& slot = slot_at(slots, position, n);
      base::prefetch_for_write(&slot);
      slot.body[0] = {};
    }
  }
  bool is_claim_due() const noexcept { return written_ % kClaimed == 0; }
  void prefetch_next() noexcept { base::prefetch_for_write(&slot()); }

  uint32_t written() const noexcept { return written_; }
  /// Whether the reader is past the first `count` records. That must have been a recent count.
  bool is_read(uint32_t count) noexcept {
    if (written_ - count >= written_ - read_) [[likely]]
      return true;
    // Pairs with the release in RingReader::publish: the reader has done with what it frees.
    read_ = their_read_.load(std::memory_order_acquire);
    return written_ - count >= written_ - read_;
  }

 private:
  static constexpr uint32_t kClaimed = 16;

  Slot& slot() noexcept { return slot_at(slots_, written_); }

  Slot* slots_;
  const std::atomic<uint32_t>& their_read_;
  uint32_t written_ = 0;
  uint32_t read_ = 0;
};

/// The peer can rewrite a slot at any time, so each part is read once, and checked afterwards.
class SlotReader {
 public:
  explicit SlotReader(const Slot& slot) noexcept : slot_(&slot) {}

  /// Pairs with the release in RingWriter::write: the rest is there once this is.
  Header header() const noexcept { return Header(slot_->header.load(std::memory_order_acquire)); }
  const std::byte* body() const noexcept { return slot_->body.data(); }
  memory::Source inline_payload(Kind kind, uint32_t length) const noexcept {
    if (!is_inline(kind, length)) __builtin_unreachable();  // So that its copy needs no call.
    return {body() + target_size(kind), length};
  }
  Ack ack() const noexcept { return std::bit_cast<Ack>(word_at(&slot_->ack)); }
  Target target() const noexcept {
    return std::bit_cast<Target>(std::array{word_at(body()), word_at(body() + sizeof(uint64_t))});
  }
  Location location(Kind kind) const noexcept {
    return std::bit_cast<Location>(word_at(body() + target_size(kind)));
  }

 protected:
  const Slot* slot_;

 private:
  static uint64_t word_at(const void* place) noexcept {
    return __atomic_load_n(static_cast<const uint64_t*>(place), __ATOMIC_RELAXED);
  }
};

/// Reads the slot of the next record.
class RingReader : public SlotReader {
 public:
  /// Goes through the slots of the next `kMost` records.
  template <uint32_t kMost>
  class Scout : public SlotReader {
   public:
    explicit Scout(const RingReader& ring) noexcept
        : SlotReader(ring),
          slots_(ring.slots_),
          offset_(&kSlotOffsets[ring.read_ % kSlots]),
          end_(offset_ + kMost) {}

    bool advance() noexcept {
      if (++offset_ == end_) return false;
      slot_ = &slot_by_offset(slots_, *offset_);
      return true;
    }
    /// For a reader that has fallen behind.
    void prefetch() const noexcept {
      __builtin_prefetch(&slot_by_offset(slots_, offset_[kPrefetched]));
    }

   private:
    static constexpr uint32_t kPrefetched = 8;
    static_assert(kMost + kPrefetched <= kLookAhead);

    const Slot* slots_;
    const uint16_t* offset_;
    const uint16_t* end_;
  };

  RingReader(const Half& ours, const Half& theirs) noexcept
      : SlotReader(slot_at(theirs.slots, 0)), slots_(theirs.slots), our_read_(&ours.control.read) {}

  /// Loads the header, and says whether it is a new record's.
  bool peek(Header& next) const noexcept {
    return (next = header()).number() == static_cast<uint16_t>(read_ + 1);
  }
  bool has_record() const noexcept {
    Header next;
    return peek(next);
  }

  SlotReader ahead(uint32_t count) const noexcept {
    return count == 0 ? SlotReader(*this) : SlotReader(slot_at(slots_, read_ + count));
  }
  void prefetch(size_t ahead) const noexcept { __builtin_prefetch(&slot_at(slots_, read_, ahead)); }
  void consume(uint32_t count = 1) noexcept { slot_ = &slot_at(slots_, read_ += count); }
  uint32_t read() const noexcept { return read_; }
  /// Gives the room back.
  void publish() noexcept { our_read_->store(read_, std::memory_order_release); }

 private:
  const Slot* slots_;
  std::atomic<uint32_t>* our_read_;
  uint32_t read_ = 0;
};

}  // namespace shm
