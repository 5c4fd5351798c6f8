// Posting a receive, to an endpoint or to an SRQ.
#pragma once

#include "base/trace.hpp"
#include "provider/tavor/receive_queue.hpp"
#include "udapl/segments.hpp"

namespace udapl {

inline constexpr DAT_RETURN kQueueFull = error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);

inline void count_receive(tavor::ReceiveQueue& queue, const tavor::Entry& entry) noexcept {
  if constexpr (abi::kHasCounters) queue.levels().room += entry.length;
  UDAPL_TRACE(post_receive, entry.cookie.value, entry.length);
}

/// False, with nothing changed, unless it is the usual receive.
[[gnu::always_inline]] inline bool post_usual_receive(tavor::ReceiveQueue& queue,
                                                      const memory::Grants& keys,
                                                      const uint32_t& domain,
                                                      const DAT_LMR_TRIPLET& local,
                                                      DAT_DTO_COOKIE cookie) noexcept {
  tavor::Segment segment;
  if (!take_usual_segment(local, tavor::kMaxLength, keys, domain, memory::kLocalWrite, segment))
      [[unlikely]] {
    return false;
  }
  tavor::Entry* entry = queue.vacant_quickly();
  if (!entry) [[unlikely]]
    return false;
  entry->start(tavor::Opcode::kReceive, 0, segment);
  entry->cookie.value = cookie.as_64;
  count_receive(queue, *entry);
  queue.post_quickly(*entry);
  return true;
}

[[gnu::always_inline]] inline DAT_RETURN post_receive(tavor::ReceiveQueue& queue,
                                                      const memory::Grants& keys, uint32_t domain,
                                                      Iov iov, DAT_DTO_COOKIE cookie,
                                                      uint8_t flags) noexcept {
  tavor::Entry* entry = queue.vacant();
  if (!entry) [[unlikely]]
    return kQueueFull;
  entry->flags = flags;
  uint64_t room = 0;
  if (const DAT_RETURN problem = take_segments(iov, queue.max_segments(), keys, domain,
                                               memory::kLocalWrite, *entry, room)) [[unlikely]] {
    return problem;
  }
  entry->cookie.value = cookie.as_64;
  entry->length = static_cast<uint32_t>(std::min<uint64_t>(room, tavor::kMaxLength));
  entry->status = tavor::Status::kSuccess;
  count_receive(queue, *entry);
  queue.post(*entry);
  return DAT_SUCCESS;
}

}  // namespace udapl
