// Which memory each key stands for.
#pragma once

#include <array>
#include <atomic>

#include "base/mapping.hpp"
#include "provider/memory/key.hpp"
#include "provider/memory/key_cipher.hpp"

namespace memory {

/// The sealed memory file that a region is a shared mapping of, and that a local peer may map too.
struct Backing {
  int32_t fd = -1;  // Negative for any other memory.
  uint64_t inode = 0;
  uint64_t offset = 0;  // Of the region's first byte.
};

/// Lanes read a grant without a lock, and look at its other fields only if a key matches. Those
/// change only while the slot is free.
struct alignas(64) Grant {
  bool has_key(Key wanted) const noexcept { return key.load(std::memory_order_acquire) == wanted; }
  bool covers(uint64_t start, uint64_t size) const noexcept {
    uint64_t end = 0;  // A start below the region wraps, and so overflows or ends beyond it.
    return !__builtin_add_overflow(start - address, size, &end) && end <= length;
  }

  std::atomic<Key> key;  // Generation and index; 0 once it is dead.
  uint32_t domain;
  uint64_t address;
  uint64_t length;
  std::atomic<Key> remote_key;  // 0 until peers may use it.
  uint8_t access;
  uint8_t plain_access;                 // The same, or none if a page may fault.
  mutable std::atomic<uint16_t> lanes;  // A bit for each that has served RDMA by it.
  union {
    uint32_t device_key;  // The device's to use.
    uint32_t next_free;
  };
  uint32_t generation;
  Backing backing;
};

/// A key table as those see it who only use local keys.
class Grants {
 public:
  static constexpr unsigned kIndexBits = 18;
  static constexpr uint32_t kSlots = 1U << kIndexBits;

  /// Where the grant of a local key would be; it is that key's only if has_key() says so.
  Grant& slot(Key key) const noexcept { return grants_[key % kSlots]; }

 protected:
  Grant* grants_ = nullptr;
};

/// Keys are added and removed by one thread at a time.
class KeyTable : public Grants {
 public:
  static constexpr uint32_t kCapacity = kSlots - 1;
  /// A freed slot rests while this many others are used, so that a stale key stays stale for
  /// 2^24 registrations.
  static constexpr uint32_t kResting = 1024;

  KeyTable();

  /// As slot(), for a remote key.
  const Grant& remote_slot(Key remote_key) const noexcept;
  Key remote_key_of(Key key) const noexcept { return cipher_.encrypt(key); }

  /// A new local key. Peers cannot use it yet.
  Key add(uint32_t domain, uint64_t address, uint64_t length, uint8_t access, Backing backing);
  /// Does nothing if the key is dead.
  void open_to_peers(Key key) noexcept;
  /// No use of the key begins after this, but lanes may still be in the middle of one.
  void kill(Key key) noexcept { slot(key).key.store(0); }
  /// Frees the slot of a dead key, once no lane can be using it.
  void remove(Key key) noexcept;

 private:
  uint32_t take_slot();

  base::Mapping mapping_;
  KeyCipher cipher_;
  std::atomic<uint32_t> slots_used_{1};  // Slot 0 stays empty: key 0 finds it.
  uint32_t free_count_ = 0;
  uint32_t oldest_free_ = 0;
  uint32_t newest_free_ = 0;
};

/// The connection that a peer asks over.
struct Asker {
  bool may_use(const Grant& grant) const noexcept {
    return grant.domain == domain || grant.domain == scope;
  }

  uint32_t domain;
  uint32_t scope;
};

/// Looks up remote keys for one lane, and spares those in use the cipher.
class RemoteKeys {
 public:
  RemoteKeys(KeyTable& table, unsigned lane) noexcept : table_(table), lane_bit_(1U << lane) {
    recent_.fill(&table.slot(0));
  }

  /// The grant of a live remote key, or null.
  const Grant* find(Key remote_key) noexcept {
    const Grant*& grant = recent_[remote_key % recent_.size()];
    // Pairs with the release in KeyTable::open_to_peers.
    if (grant->remote_key.load(std::memory_order_acquire) != remote_key) [[unlikely]] {
      grant = &table_.remote_slot(remote_key);
      if (grant->remote_key.load(std::memory_order_acquire) != remote_key) return nullptr;
    }
    // Pairs with invalidate(): either it sees our bit, or we see the key dead.
    if (!(grant->lanes.load(std::memory_order_relaxed) & lane_bit_)) [[unlikely]]
      grant->lanes |= lane_bit_;
    return remote_key == 0 || grant->key.load() == 0 ? nullptr : grant;
  }
  /// Kills a window's key for a peer, and returns the local one. 0 if it is no such key, or if
  /// another lane has served it: that one may be in mid-copy, and we cannot wait for its lock.
  Key invalidate(Key remote_key, Asker asker) noexcept;

  Permit check(Key remote_key, Asker asker, uint64_t address, uint64_t length,
               Access access) noexcept {
    const Grant* grant = find(remote_key);
    if (!grant) return {Denial::kUnknownKey};
    if (!asker.may_use(*grant)) return {Denial::kOtherDomain};
    if (!(grant->access & access)) return {Denial::kNoRight};
    if (!grant->covers(address, length)) return {Denial::kOutOfBounds};
    return {.may_fault = (grant->access & kMayFault) != 0, .mappable = grant->backing.fd >= 0};
  }

 private:
  KeyTable& table_;
  const uint16_t lane_bit_;
  std::array<const Grant*, 32> recent_;
};

}  // namespace memory
