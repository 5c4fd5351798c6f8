// One posted operation, from its post until its completion is consumed.
#pragma once

#include <cstdint>
#include <span>

#include "provider/tavor/opcode.hpp"

namespace tavor {

class WridList;

/// The longest message or RDMA.
inline constexpr uint32_t kMaxLength = 1U << 31;

/// In the order of DAT_DTO_COMPLETION_STATUS.
enum class Status : uint8_t {
  kSuccess,
  kFlushed,
  kLocalLength,
  kLocalEp,
  kLocalProtection,
  kBadResponse,
  kRemoteAccess,
  kRemoteResponder,
  kTransport,
  kReceiverNotReady,
  kPartialPacket,
  kBindFailed,
};

/// What the core wants back with a completion. We never look inside.
struct Cookie {
  uint64_t value;
  void* handle;
};

/// Never empty: the core leaves empty segments out.
struct Segment {
  uint64_t address;
  uint32_t length;
  memory::Key key;
};

/// Of an atomic, or of a write with immediate data. They take the place of one more segment.
struct Operands {
  uint64_t value;  // To add, to swap in, or to hand over.
  uint64_t compare;
};
static_assert(sizeof(Operands) == sizeof(Segment));

/// The work request, its WRID and its completion are one record, so nothing is copied or looked
/// up on the way from a post to a poll. Its segments follow it in memory.
struct Entry {
  enum Flag : uint8_t {
    // The values of DAT_COMPLETION_FLAGS.
    kSuppressed = 1,
    kSolicited = 2,
    kQuiet = 4,
    kFenced = 8,
    // Of a receive: its message came with this, which is in `remote_key`.
    kImmediate = 0x10,
    kInvalidated = 0x20,
    kDatagram = 0x40,               // A send or a receive, of one.
    kMayFault = memory::kMayFault,  // One of its segments may.
  };

  bool has(Flag flag) const noexcept { return flags & flag; }
  Segment* segment_array() noexcept { return reinterpret_cast<Segment*>(this + 1); }
  std::span<const Segment> segments() const noexcept {
    return {reinterpret_cast<const Segment*>(this + 1), segment_count};
  }
  /// Makes it an operation on that one segment.
  void start(Opcode operation, uint8_t its_flags, const Segment& segment) noexcept {
    length = segment.length;
    status = Status::kSuccess;
    opcode = operation;
    flags = its_flags;
    segment_count = 1;
    *segment_array() = segment;
  }
  Operands& operands() noexcept {
    return *reinterpret_cast<Operands*>(segment_array() + segment_count);
  }

  Entry* next;  // On one chain at a time: free, posted receives, or a completion queue.
  WridList* list;
  Cookie cookie;
  uint32_t length;  // Bytes to move. Of a receive: its room, then the message's length.
  Status status;
  Opcode opcode;
  uint8_t flags;
  uint8_t segment_count;
  uint64_t remote_address;
  memory::Key remote_key;  // Of a bind: the window's local key.
  uint32_t position;       // Of a request: how many were posted before it.
  uint64_t device_word;    // The link's to use.
};

/// Entries that follow each other on a chain.
struct Run {
  Entry* first = nullptr;
  Entry* last = nullptr;
  uint32_t count = 0;
};

/// A first-in, first-out chain of entries.
class EntryChain {
 public:
  EntryChain() = default;
  EntryChain(const EntryChain&) = delete;
  EntryChain& operator=(const EntryChain&) = delete;

  Entry* front() const noexcept { return head_; }
  void push_back(Entry& entry) noexcept { push_back({&entry, &entry, 1}); }
  void push_back(const Run& run) noexcept {
    run.last->next = nullptr;
    *tail_ = run.first;
    tail_ = &run.last->next;
  }
  void push_front(Entry& entry) noexcept {
    if (!head_) tail_ = &entry.next;
    entry.next = head_;
    head_ = &entry;
  }
  /// The chain must not be empty.
  Entry& pop_front() noexcept {
    Entry& entry = *head_;
    pop_through(entry);
    return entry;
  }
  void pop_through(const Entry& last) noexcept {
    head_ = last.next;
    if (!head_) tail_ = &head_;
  }
  /// Takes `entry` out and returns it, or null if it is not on the chain. Searches from the front.
  Entry* remove(const Entry* entry) noexcept {
    Entry** at = &head_;
    while (*at != entry && *at) at = &(*at)->next;
    Entry* found = *at;
    if (!found) [[unlikely]]
      return nullptr;
    *at = found->next;
    if (!*at) tail_ = at;
    return found;
  }

 private:
  Entry* head_ = nullptr;
  Entry** tail_ = &head_;
};

}  // namespace tavor
