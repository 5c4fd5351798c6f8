#include "provider/shm/leases.hpp"

#include <unistd.h>

#include "base/scope_exit.hpp"
#include "provider/memory/sealed_file.hpp"
#include "provider/shm/restartable.hpp"

namespace shm {
namespace {

using namespace std::chrono_literals;

/// The most that one restartable copy moves: microseconds, for a thread that runs.
constexpr size_t kLongestCopy = 64 << 10;
constexpr unsigned kWaitRounds = 20;
constexpr base::Duration kWaitRound = 500us;

constexpr LeaseSet only(uint32_t index) { return LeaseSet{1} << index; }

template <class Visit>
void for_each(LeaseSet leases, Visit visit) {
  for (; leases != 0; leases &= leases - 1) visit(static_cast<uint32_t>(std::countr_zero(leases)));
}

}  // namespace

std::optional<Lease> GrantedLeases::grant(LeaseSet& held, const memory::Grant& region) noexcept {
  const memory::Key local_key = region.key.load(std::memory_order_relaxed);
  if (local_key == 0 || ~granted_ == 0 || (on_region(local_key) & held) != 0) return std::nullopt;
  const auto index = static_cast<uint32_t>(std::countr_one(granted_));
  granted_ |= only(index);
  held |= only(index);
  entries_[index] = {&held, local_key};
  const uint32_t serial = (serials_ += 2) | 1;  // Never 0.
  ours_.leases[index].store(serial, std::memory_order_relaxed);
  return Lease{.index = index,
               .serial = serial,
               .key = region.remote_key.load(std::memory_order_relaxed),
               .address = region.address,
               .length = region.length,
               .access = region.access,
               .fd = static_cast<uint64_t>(region.backing.fd),
               .inode = region.backing.inode,
               .offset = region.backing.offset};
}

LeaseSet GrantedLeases::on_region(memory::Key local_key) const noexcept {
  LeaseSet found = 0;
  for_each(granted_, [&](uint32_t index) {
    if (entries_[index].local_key == local_key) found |= only(index);
  });
  return found;
}

void GrantedLeases::end(LeaseSet leases, base::Barrier& barrier) noexcept {
  for_each(leases, [&](uint32_t index) {
    ours_.leases[index].store(0, std::memory_order_relaxed);
    *entries_[index].holder &= ~only(index);
  });
  granted_ &= ~leases;
  // Pairs with announce_copy(): either it sees the lease ended, or we see it copy.
  barrier.pass();
  await_copy(barrier);
}

// A copy that runs ends within microseconds. One that does not has lost its processor, and will
// check again before it goes on. That leaves a virtual processor that the hypervisor has paused;
// but a barrier returns only once that has run, and we make many.
void GrantedLeases::await_copy(base::Barrier& barrier) noexcept {
  const uint32_t copy = theirs_.copying.load(std::memory_order_acquire);
  if (copy % 2 == 0 || copy == stalled_at_) return;
  for (unsigned round = 0; round < kWaitRounds; ++round) {
    for (const base::Time end = base::Clock::now() + kWaitRound; base::Clock::now() < end;) {
      if (theirs_.copying.load(std::memory_order_acquire) != copy) return;
      base::relax();
    }
    if (barrier.works()) barrier.pass();
  }
  stalled_at_ = copy;
}

void HeldLeases::take(LeaseSet& held, const Lease& lease, pid_t peer) noexcept {
  if (lease.index >= kLeases || lease.serial == 0 || peer <= 0 || !has_restartable_copies() ||
      theirs_.leases[lease.index].load(std::memory_order_relaxed) != lease.serial) {
    return;
  }
  if (!views_) views_.reset(new (std::nothrow) std::array<View, kLeases>);
  if (!views_) return;
  drop(held_ & only(lease.index));

  const memory::Backing backing{static_cast<int32_t>(lease.fd), lease.inode, lease.offset};
  base::Mapping pages =
      memory::map_sealed_file(peer, backing, lease.length, lease.access & memory::kRemoteWrite);
  if (!pages) return;
  std::byte* start = pages.data() + lease.offset % getpagesize();
  (*views_)[lease.index] = {lease, &held, std::move(pages), start};
  held_ |= only(lease.index);
  held |= only(lease.index);
}

void HeldLeases::drop(LeaseSet leases) noexcept {
  for_each(leases, [&](uint32_t index) {
    *(*views_)[index].holder &= ~only(index);
    (*views_)[index] = {};
  });
  held_ &= ~leases;
}

LeaseSet HeldLeases::ended() const noexcept {
  LeaseSet found = 0;
  for_each(held_, [&](uint32_t index) {
    const uint32_t serial = theirs_.leases[index].load(std::memory_order_relaxed);
    if (serial != (*views_)[index].lease.serial) found |= only(index);
  });
  return found;
}

// Each copy shows a new odd number, so a revoker that sees it change knows that the next copy will
// find the lease ended.
inline void HeldLeases::announce_copy() noexcept {
  ours_.copying.store((copies_ += 2) | 1, std::memory_order_release);
  std::atomic_signal_fence(std::memory_order_seq_cst);  // The revoker's barrier is the fence.
}

bool HeldLeases::write(const View& view, uint64_t address, provider::Bytes bytes) noexcept {
  static_assert(kFragment <= kLongestCopy);
  const Permission permission{theirs_.leases[view.lease.index], view.lease.serial};
  std::byte* theirs = view.start + (address - view.lease.address);
  const size_t body = bytes.size() - std::min(bytes.size(), memory::kTail);
  announce_copy();
  const bool holds = (body == 0 || copy_if(permission, theirs, bytes.data(), body)) &&
                     copy_tail_if(permission, theirs + body, &bytes[body], bytes.size() - body);
  ours_.copying.store(0, std::memory_order_release);
  return holds;
}

[[gnu::flatten]] HeldLeases::Result HeldLeases::copy(const View& view,
                                                     const tavor::QueuePair& queue_pair,
                                                     const tavor::Entry& request, uint32_t offset,
                                                     uint32_t length) noexcept {
  const Permission permission{theirs_.leases[view.lease.index], view.lease.serial};
  const bool writes = request.opcode == tavor::Opcode::kWrite;
  const bool last = offset + length == request.length;
  const uint32_t tail_size = last ? std::min<uint32_t>(length, memory::kTail) : 0;
  const uint32_t body_size = length - tail_size;
  std::byte* theirs = view.start + (request.remote_address - view.lease.address) + offset;
  std::byte tail[memory::kTail];
  if (writes && !queue_pair.gather(request, offset + body_size, tail, tail_size)) {
    return Result::kLocalKeyDied;
  }

  const base::ScopeExit done([this] { ours_.copying.store(0, std::memory_order_release); });
  bool holds = true;
  const auto copy_piece = [&](std::byte* ours, size_t size) {
    for (size_t part = 0; holds && size > 0; ours += part, theirs += part, size -= part) {
      part = std::min(size, kLongestCopy);
      announce_copy();
      holds = writes ? copy_if(permission, theirs, ours, part)
                     : copy_if(permission, ours, theirs, part);
    }
  };
  if (!queue_pair.for_each_piece(request, offset, body_size, copy_piece))
    return Result::kLocalKeyDied;
  if (body_size == 0) announce_copy();
  holds = holds && (writes ? copy_tail_if(permission, theirs, tail, tail_size)
                           : copy_if(permission, tail, theirs, tail_size));
  if (!holds) return Result::kEnded;
  return writes || !last || queue_pair.scatter(request, offset + body_size, {tail, tail_size}, true)
             ? Result::kCopied
             : Result::kLocalKeyDied;
}

}  // namespace shm
