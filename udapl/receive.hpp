// Posting a receive, to an endpoint or to an SRQ.
#pragma once

#include "base/trace.hpp"
#include "provider/tavor/receive_queue.hpp"
#include "udapl/segments.hpp"

namespace udapl {

inline constexpr DAT_RETURN kQueueFull = error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);

[[gnu::always_inline]] inline DAT_RETURN post_receive(tavor::ReceiveQueue& queue,
                                                      const memory::KeyTable& keys, uint32_t domain,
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
  if constexpr (abi::kHasCounters) queue.levels().room += entry->length;
  UDAPL_TRACE(post_receive, cookie.as_64, entry->length);
  queue.post(*entry);
  return DAT_SUCCESS;
}

}  // namespace udapl
