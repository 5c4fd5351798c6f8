// RDMA that the initiator carries out alone, on its own mapping of the target's sealed file.
//
// The target grants a link a lease on such a region when it first serves RDMA to it. It ends the
// lease by clearing a word that the initiator checks inside each copy, so it never has to wait for
// a peer that is not running.
#pragma once

#include <memory>

#include "base/barrier.hpp"
#include "provider/shm/layout.hpp"
#include "provider/tavor/queue_pair.hpp"

namespace shm {

/// Some of a channel's leases, one bit for each.
using LeaseSet = uint64_t;
static_assert(kLeases == 64);

/// The target's side of a channel's leases.
class GrantedLeases {
 public:
  GrantedLeases(Control& ours, const Control& theirs) noexcept : ours_(ours), theirs_(theirs) {}

  /// Adds a lease to a link's set. Nothing if it has one on that region, or none is free.
  std::optional<Lease> grant(LeaseSet& held, const memory::Grant& region) noexcept;
  LeaseSet on_region(memory::Key local_key) const noexcept;
  /// Returns once the peer can touch nothing by them.
  void end(LeaseSet leases, base::Barrier& barrier) noexcept;

 private:
  struct Entry {
    LeaseSet* holder = nullptr;
    memory::Key local_key = 0;
  };

  void await_copy(base::Barrier& barrier) noexcept;

  Control& ours_;
  const Control& theirs_;
  LeaseSet granted_ = 0;
  uint32_t serials_ = 0;
  uint32_t stalled_at_ = 0;  // A value of Control::copying that has been waited out.
  std::array<Entry, kLeases> entries_;
};

/// The initiator's side.
class HeldLeases {
 public:
  /// A region of the peer's, in our address space.
  struct View {
    Lease lease{};
    LeaseSet* holder = nullptr;
    base::Mapping pages;
    std::byte* start = nullptr;
  };

  enum class Result : uint8_t { kCopied, kEnded, kLocalKeyDied };

  HeldLeases(Control& ours, const Control& theirs) noexcept : ours_(ours), theirs_(theirs) {}

  /// Adds a lease to a link's set, if it still holds and its file can be mapped.
  void take(LeaseSet& held, const Lease& lease, pid_t peer) noexcept;
  /// Lets go of their files.
  void drop(LeaseSet leases) noexcept;
  LeaseSet ended() const noexcept;

  /// The view that allows all of a write or a read, or null. What the peer would refuse goes by
  /// the ring, so that it is the one to say so.
  const View* find(LeaseSet held, const Target& target, uint8_t right) const noexcept {
    for (; held != 0; held &= held - 1) {
      const View& view = (*views_)[std::countr_zero(held)];
      if (view.lease.key != target.key) continue;
      const uint64_t start = target.address - view.lease.address;
      const bool within = start <= view.lease.length && target.length <= view.lease.length - start;
      return within && (view.lease.access & right) ? &view : nullptr;
    }
    return nullptr;
  }
  /// Copies `length` of the request's bytes from `offset` on.
  Result copy(const View& view, const tavor::QueuePair& queue_pair, const tavor::Entry& request,
              uint32_t offset, uint32_t length) noexcept;
  /// All of a short write. False if the lease has ended.
  bool write(const View& view, uint64_t address, provider::Bytes bytes) noexcept;

 private:
  void announce_copy() noexcept;

  Control& ours_;
  const Control& theirs_;
  LeaseSet held_ = 0;
  uint32_t copies_ = 0;
  std::unique_ptr<std::array<View, kLeases>> views_;
};

}  // namespace shm
