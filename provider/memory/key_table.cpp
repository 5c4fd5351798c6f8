#include "provider/memory/key_table.hpp"

#include "base/error.hpp"
#include "base/random.hpp"

namespace memory {

KeyTable::KeyTable() : mapping_(kSlots * sizeof(Grant)), cipher_(base::random_word()) {
  grants_ = &mapping_.as<Grant>();
}

const Grant& KeyTable::remote_slot(Key remote_key) const noexcept {
  const uint32_t index = cipher_.decrypt(remote_key) % kSlots;
  // Reading an unused slot would cost us a page table for each guess.
  return grants_[index < slots_used_.load(std::memory_order_relaxed) ? index : 0];
}

uint32_t KeyTable::take_slot() {
  if (free_count_ <= kResting && slots_used_ < kSlots) return slots_used_++;
  if (free_count_ == 0) base::fail("registering memory", ENOSPC);
  --free_count_;
  return std::exchange(oldest_free_, grants_[oldest_free_].next_free);
}

Key KeyTable::add(uint32_t domain, uint64_t address, uint64_t length, uint8_t access,
                  Backing backing) {
  const uint32_t index = take_slot();
  Grant& grant = grants_[index];
  Key key = 0;
  do {
    key = ++grant.generation << kIndexBits | index;
  } while ((access & kRemoteAccess) && remote_key_of(key) == 0);
  grant.domain = domain;
  grant.address = address;
  grant.length = length;
  grant.access = access;
  grant.plain_access = access & kMayFault ? 0 : access;
  grant.lanes.store(0, std::memory_order_relaxed);
  grant.backing = backing;
  grant.key.store(key, std::memory_order_release);
  return key;
}

void KeyTable::open_to_peers(Key key) noexcept {
  Grant& grant = slot(key);
  if (grant.has_key(key) && (grant.access & kRemoteAccess)) {
    grant.remote_key.store(remote_key_of(key), std::memory_order_release);
  }
}

void KeyTable::remove(Key key) noexcept {
  const uint32_t index = key % kSlots;
  slot(key).remote_key.store(0, std::memory_order_relaxed);
  (free_count_++ == 0 ? oldest_free_ : grants_[newest_free_].next_free) = index;
  newest_free_ = index;
}

Key RemoteKeys::invalidate(Key remote_key, Asker asker) noexcept {
  const Grant* grant = find(remote_key);
  if (!grant || !asker.may_use(*grant) || !(grant->access & kWindow)) return 0;
  const Key key = grant->key;
  if (key == 0 || grant->lanes != lane_bit_) return 0;
  table_.kill(key);
  return grant->lanes == lane_bit_ ? key : 0;
}

}  // namespace memory
