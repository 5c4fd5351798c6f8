// The sheet: what an open IA shows of itself to datstat. It is a memory file of plain records,
// which the IA keeps up to date as it works, and which holds no key, pointer or payload.
// A reader takes no lock, so a record may be torn, and any field may hold anything.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "base/address.hpp"
#include "base/clock.hpp"

namespace stats {

/// How /proc/PID/fd names the file, after "/memfd:".
inline constexpr char kFileName[] = "udapl-stats";
/// Changes with anything in this header.
inline constexpr uint64_t kVersion = 0x7564'6170'6c00'0002;

/// No two records share a cache line.
inline constexpr size_t kLine = 64;

/// Names an object among those of its kind and IA, from 1. A record whose number is 0 is unused.
using Number = uint32_t;

struct Tally {
  void add(uint64_t length) noexcept {
    ++count;
    bytes += length;
  }

  uint64_t count;
  uint64_t bytes;
};

/// The levels of a receive queue. The last three are kept only for a shared one.
struct Receives {
  uint64_t available() const noexcept { return uint64_t{waiting} + lent; }

  uint32_t waiting;
  uint32_t lent;  // To a device.
  uint64_t taken;
  uint64_t room;  // Of all that were posted.
  uint32_t capacity;
  uint32_t lowest;  // That a message has left.
  uint64_t ran_dry;
  base::Time emptied_at;
};

/// The two ends of a request queue.
struct Requests {
  uint64_t posted;
  uint64_t finished;
};

enum class State : uint8_t {
  kUnconnected,
  kReserved,
  kRequested,  // A connection request holds it.
  kConnecting,
  kAccepting,
  kConnected,
  kDisconnecting,
  kDisconnected,
  kDatagram,
};

enum class Path : uint8_t { kNone, kShm, kTcp, kVerbs };

/// Why a connection is not on a faster path.
enum class Detour : uint8_t {
  kNone,
  kOtherHost,
  kShmOff,
  kNoShmListener,
  kOtherUser,
  kNoMemoryFile,
  kPeerRefused,
  kPeerChose,
  kVerbsAdapter,
};

/// What a connection is, from its connect or accept on.
struct Connection {
  base::Address local;
  base::Address remote;
  int32_t peer_pid;  // 0 if it is not known.
  Path path;
  Detour detour;
};

struct alignas(kLine) Endpoint {
  // What a send or a receive writes comes first.
  Number number;
  uint32_t messages_waiting;  // Whole ones, for a receive.
  Requests requests;
  uint64_t sent_bytes;  // Sends are not counted: they are the posts that are nothing else.
  Tally received;
  base::Time moved_at;  // When something last finished or arrived, or the state changed.
  uint8_t last_flags;   // The DAT_COMPLETION_FLAGS of the latest request, among others.

  base::Time parked_at;  // Since when a message has waited for a receive; 0 if none does.
  Receives receives;     // Unless it has an SRQ.

  Tally writes;
  Tally immediate_writes;
  Tally reads;
  uint64_t fetch_adds;
  uint64_t compare_swaps;
  uint64_t binds;
  Tally immediates_received;  // Also in `received`.
  Tally peer_writes;
  Tally peer_reads;
  uint64_t dropped;
  uint64_t connects;
  uint64_t disconnects;

  Connection connection;
  Number srq;
  Number receive_evd;
  Number request_evd;
  State state;
};

struct alignas(kLine) Srq {
  Number number;
  Receives receives;
};

struct alignas(kLine) Evd {
  Number number;
  uint32_t length;
  uint64_t pushed;  // Completions.
  uint64_t popped;
  uint64_t empty_dequeues;
  uint64_t waits;
  uint64_t fruitful_waits;
  uint64_t blocked_waits;
  uint32_t others;  // Queued events that are not completions.
  uint32_t highest;

  uint64_t others_taken;
  uint64_t overflows;
  uint64_t lost;
  base::Time overflowed_at;
  uint32_t flags;  // DAT_EVD_FLAGS.
  uint8_t has_waiter;
};

struct alignas(kLine) ServicePoint {
  Number number;
  Number evd;  // 0 once it takes no more requests.
  uint64_t qualifier;
  uint64_t requests;
  uint32_t unanswered;
  uint32_t queued;         // For room on the EVD.
  base::Time answered_at;  // Or when a request found none waiting.
};

/// A connection, or a connect, that is over.
struct Ending {
  Number endpoint;
  uint8_t failed;
  uint8_t broke;  // After it was established.
  base::Time at;
  Connection connection;
  std::array<char, 112> cause;
};

/// What happens to an IA.
enum class Event : uint8_t {
  kAccept,
  kReject,
  kListenOnAny,
  kConnect,
  kEstablishedActive,
  kEstablishedPassive,
  kRejected,
  kRefused,
  kUnanswered,
  kBroken,
  kAsync,
  kCount,
};

/// How many records of a table have ever been in use.
struct Extents {
  uint32_t endpoints;
  uint32_t srqs;
  uint32_t evds;
  uint32_t service_points;
};

struct Lives {
  uint64_t created;
  uint64_t freed;
};

struct alignas(kLine) Ia {
  uint64_t version;
  base::Time opened_at;
  Extents extents;
  uint32_t dat_version;  // 12 or 20.
  base::Address address;
  std::array<char, 256> name;
  std::array<Lives, 16> objects;  // By DAT_HANDLE_TYPE.
  std::array<uint64_t, static_cast<size_t>(Event::kCount)> events;
  // Failures have a ring of their own, so that orderly ends do not push them out.
  std::array<std::array<Ending, 8>, 2> endings;
};

/// As many as an IA can have.
template <class Record>
inline constexpr size_t kMost = size_t{1} << (std::is_same_v<Record, ServicePoint> ? 17 : 16);

/// The file is sparse: only records in use take memory. Each table starts a page, of any size.
struct Sheet {
  Ia ia;
  alignas(64 << 10) std::array<Endpoint, kMost<Endpoint>> endpoints;
  std::array<Srq, kMost<Srq>> srqs;
  std::array<Evd, kMost<Evd>> evds;
  std::array<ServicePoint, kMost<ServicePoint>> service_points;
};

}  // namespace stats
