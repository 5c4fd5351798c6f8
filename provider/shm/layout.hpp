// What two processes share. Any change here, or to the messages of socket.hpp, needs a new
// kVersion.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "provider/device.hpp"
#include "provider/memory/key_table.hpp"
#include "provider/preface.hpp"

namespace shm {

/// Part of each socket's name, so that two versions do not find each other, and connect by TCP.
inline constexpr uint32_t kVersion = 7;

inline constexpr uint32_t kSlots = 256;
inline constexpr uint32_t kAreaSize = 8 << 10;
inline constexpr uint32_t kPoolSize = 2 << 20;
/// The most payload in one record. Longer messages are pipelined in fragments.
inline constexpr uint32_t kFragment = 16 << 10;
/// The most loans in one record, and the most bytes in all of them.
inline constexpr uint32_t kMostLoans = 64;
inline constexpr uint32_t kMostLent = 1 << 20;
inline constexpr uint32_t kMaxLinks = 1 << 18;
inline constexpr uint32_t kLeases = 64;

// ---- Records

enum class Kind : uint8_t {
  // A link's requests. They take credit, and wait in its backlog behind a send with no receive.
  kSend,
  kWrite,           // With a Target: what is left of the write.
  kRead,            // With a Target.
  kFetchAdd,        // With a Target; the payload is the tavor::Operands.
  kCompareSwap,     // The same.
  kWriteImmediate,  // The last record of such a write. Its Target's length is the immediate.
  kSendInvalidate,  // The last record of such a send, with a Target for the key.
  // A link's other records are handled at once.
  kResponse,   // Bytes for the oldest read or atomic.
  kLoans,      // A voucher and Loans, in the place of the records of sends, writes or responses.
  kTaken,      // A Settlement.
  kAck,        // Nothing but the slot's Ack.
  kAccept,     // A Setup. It gives the link its number: even from the side that dialled.
  kReady,      // The connector has seen kAccept.
  kFinishing,  // A graceful disconnect has begun.
  kClose,      // A Close. Each side sends one; then the link's number is free.
  // These belong to no link.
  kConnect,  // A Setup.
  kReject,   // A Setup.
  kCancel,   // A Setup: the connector has given up.
  kLease,    // A Lease.
  kRecall,   // Some leases have ended.
  // Its endpoint's number stands in the place of a link's, and its key in that of the Ack.
  kDatagram,
};

enum Flag : uint8_t {
  kLast = 1,  // Ends its message, and holds all of its tail.
  kSolicited = 2,
  kWantsAck = 4,  // A reported completion waits for it.
  kRefilled = 8,  // Of kAck: the queue that the link waits on is being served.
  kFollows = 8,   // Of kRead and kLoans: earlier ones are unanswered.
};

class Header {
 public:
  Header() = default;
  explicit constexpr Header(uint64_t word) : word_(word) {}
  /// Of length and number 0.
  constexpr Header(Kind kind, uint8_t flags, uint32_t link)
      : word_(static_cast<uint64_t>(kind) << 17 | uint64_t{flags} << 24 | uint64_t{link} << 28) {}

  constexpr uint64_t word() const { return word_; }
  /// In its ring, from 1: tells a new record from the one that it replaces.
  constexpr uint16_t number() const { return word_; }
  constexpr Kind kind() const { return static_cast<Kind>(word_ >> 17 & 0x7f); }
  constexpr uint8_t flags() const { return word_ >> 24 & 0xf; }
  constexpr uint32_t link() const { return word_ >> 28 & 0xf'ffff; }
  constexpr uint32_t length() const { return word_ >> 48; }

  constexpr Header with(uint16_t number, uint32_t length) const {
    return Header(word_ | number | uint64_t{length} << 48);
  }
  /// Of a record just like it that would come next. A number overflows into a spare bit.
  constexpr Header successor() const { return Header(word_ + 1); }
  constexpr bool ends(Kind of) const {
    constexpr uint64_t kKindAndSpare = 0xff'0000;
    return (word_ & (kKindAndSpare | Header({}, kLast, 0).word_)) == Header(of, kLast, 0).word_;
  }
  constexpr bool differs_only_in_length(Header other) const {
    return (word_ ^ other.word_) << 16 == 0;
  }

 private:
  uint64_t word_;
};

/// How many of a link's requests have been served, and how much credit they took, modulo 2^32.
/// Every record of the link that goes the other way carries it.
struct alignas(8) Ack {
  uint32_t requests;
  uint32_t credit;
  friend bool operator==(Ack, Ack) = default;
};

struct Target {
  uint64_t address;
  uint32_t length;
  memory::Key key;
};

/// Where a payload lies that does not fit in its slot.
enum class Place : uint16_t { kArea, kPool };
inline constexpr size_t kPlaceCount = 2;

struct Location {
  Place place;
  uint16_t way;  // Of kWays.
  uint32_t offset;
};

struct alignas(64) Slot {
  std::atomic<uint64_t> header;
  Ack ack;
  /// The Target, if the kind has one; then the payload or its Location.
  std::array<std::byte, 48> body;
};

constexpr uint32_t target_size(Kind kind) {
  return kind >= Kind::kWrite && kind <= Kind::kSendInvalidate ? sizeof(Target) : 0;
}
constexpr bool is_inline(Kind kind, uint32_t length) {
  return length <= sizeof(Slot::body) - target_size(kind);
}

/// The slot of the record at a position. Taken in order, slots would be prefetched for reading just
/// before they are written.
inline constexpr uint32_t kLookAhead = 80;
inline constexpr auto kSlotOffsets = [] {
  std::array<uint16_t, kSlots + kLookAhead> offsets{};
  // A polynomial with an even square term and an odd linear one permutes a power of two.
  for (uint32_t n = 0; n < offsets.size(); ++n) {
    offsets[n] = n * (106 * n + 171) % kSlots * sizeof(Slot);
  }
  return offsets;
}();
template <class AnySlot>
AnySlot& slot_by_offset(AnySlot* ring, uint16_t offset) noexcept {
  return *reinterpret_cast<AnySlot*>(reinterpret_cast<uintptr_t>(ring) + offset);
}
/// `ahead` is below kLookAhead.
template <class AnySlot>
AnySlot& slot_at(AnySlot* ring, uint32_t position, size_t ahead = 0) noexcept {
  return slot_by_offset(ring, kSlotOffsets[size_t{position % kSlots} + ahead]);
}

/// Followed by the private data.
struct Setup {
  uint64_t token;  // The connector's name for its request.
  uint32_t reads_in;
  uint16_t from_port;
  uint16_t to_port;
  provider::Outcome outcome;  // Of kReject.
  std::array<uint8_t, 7> unused;
};
inline constexpr uint32_t kMaxPrivateData =
    provider::Preface::kLongest + provider::Capabilities{}.max_private_data;

struct Close {
  provider::Outcome outcome;
  tavor::Status status;  // Not kSuccess if one of the reader's requests is to blame,
  uint16_t unused;
  uint32_t culprit;  // and then its number.
};

/// Lets one link copy straight to and from a region, while Half::leases[index] holds `serial`.
struct Lease {
  uint32_t index;
  uint32_t serial;
  uint32_t link;
  memory::Key key;
  uint64_t address;
  uint64_t length;
  uint64_t access;
  uint64_t fd;  // The rest is a memory::Backing.
  uint64_t inode;
  uint64_t offset;
};

/// Stands for a record with that head, and `length` bytes that lie in its writer's own memory.
struct Loan {
  Target target;
  uint64_t address;
  uint32_t length;
  Kind kind;
  uint8_t flags;
  uint16_t unused;
};

/// The answer to loans.
struct Settlement {
  uint8_t taken;  // So many more have been copied and served.
  uint8_t stops;  // The rest, and all that follow them, are void. If none was taken, the ring is to
                  // bring the first.
};

// ---- A channel

/// How a side looks for records, and so what its peer must do after writing one.
enum class Attention : uint8_t {
  kDoorbell,  // Ring it.
  kPolling,   // Fence, and see that it still polls.
  kSteady,    // Nothing: it polls, and makes a barrier before it stops.
};

/// What one side writes. Fields that change at different times are in different cache lines.
struct Control {
  alignas(128) std::atomic<Attention> attention;
  std::atomic<bool> takes_barriers;
  std::atomic<bool> wants_room;       // Cleared by the other side, which then rings.
  std::atomic<bool> has_mapped_pool;  // The other side's.
  std::atomic<bool> closed;           // In good order, though its last kClose may be missing.
  std::atomic<uint8_t> doorbell_bit;
  std::atomic<bool> borrows;
  std::atomic<uint64_t> voucher;  // A copy, which spares the reader a loan that was recalled.
  std::atomic<uint64_t> voucher_at;

  alignas(128) std::atomic<uint32_t> read;  // How many of the other side's records.
  std::atomic<uint32_t> backlogs;           // Links with requests that were read but not served.

  alignas(128) std::atomic<uint32_t> copying;  // Odd while it copies under a lease.
  alignas(128) std::array<std::atomic<uint32_t>, kLeases> leases;
};

/// All links between two lanes share one ring each way, so that an idle link costs no shared
/// memory and no polling. The side that dialled writes the first of each pair.
struct ChannelFile {
  std::array<Control, 2> controls;
  alignas(4096) std::array<std::array<Slot, kSlots>, 2> rings;
  std::array<std::array<std::byte, kAreaSize>, 2> areas;
};

/// One for each lane, and mapped by all its peers.
struct Doorbell {
  static constexpr unsigned kBits = 64;

  std::atomic<uint64_t> rung;
  /// Not 0 while the lane sleeps, and different for each sleep. Peers only read it, so one that
  /// stops halfway through a wake-up cannot make the others think that it has been done.
  std::atomic<uint32_t> sleep;
};

// A ring never waits for a receive: the reader moves such requests to a private backlog. Credit
// bounds that. A link may always have kOwnCredit under way; beyond that, the links of a channel
// borrow from kSharedCredit.
inline constexpr uint32_t kOwnCredit = 64 << 10;
inline constexpr uint32_t kSharedCredit = 896 << 10;
inline constexpr uint32_t kRecordOverhead = 40;

constexpr uint32_t credit_for(uint32_t length) { return kRecordOverhead + length; }

}  // namespace shm
