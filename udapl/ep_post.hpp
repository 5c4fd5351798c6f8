// An endpoint's posts, inline so that each entry point is one function.
#pragma once

#include "base/trace.hpp"
#include "udapl/ep.hpp"

namespace udapl {

inline void count_request(stats::Endpoint& record, tavor::Cookie cookie, tavor::Opcode opcode,
                          uint32_t length) noexcept {
  UDAPL_TRACE(post, cookie.handle, cookie.value, opcode, length);
  using enum tavor::Opcode;
  switch (opcode) {
    case kWrite: return record.writes.add(length);
    case kWriteImmediate: return record.immediate_writes.add(length);
    case kRead: return record.reads.add(length);
    case kFetchAdd: ++record.fetch_adds; return;
    case kCompareSwap: ++record.compare_swaps; return;
    case kBind: ++record.binds; return;
    default: record.sent_bytes += length;
  }
}

template <bool kNeedsConnection>
inline DAT_RETURN Ep::begin_request(DAT_COMPLETION_FLAGS flags, int flags_position,
                                    tavor::Entry*& entry) noexcept {
  constexpr unsigned kAlwaysAllowed = DAT_COMPLETION_SUPPRESS_FLAG |
                                      DAT_COMPLETION_SOLICITED_WAIT_FLAG |
                                      DAT_COMPLETION_BARRIER_FENCE_FLAG;
  if (const unsigned others = flags & ~kAlwaysAllowed) [[unlikely]] {
    // NetPIPE also marks its suppressed sends unsignalled, on an endpoint not set up for that.
    const bool may_be_quiet =
        request_stream_.mode() == Notify::kPoster || (flags & DAT_COMPLETION_SUPPRESS_FLAG);
    if (others != DAT_COMPLETION_UNSIGNALLED_FLAG || !may_be_quiet) {
      return bad_argument(flags_position);
    }
  }
  if (kNeedsConnection && state_ != DAT_EP_STATE_CONNECTED && state_ != DAT_EP_STATE_DISCONNECTED)
      [[unlikely]] {
    return wrong_state();
  }
  if (!queue_pair_.requests().has_room()) [[unlikely]]
    return kQueueFull;
  entry = &queue_pair_.requests().vacant();
  entry->flags = static_cast<uint8_t>(flags);
  return DAT_SUCCESS;
}

inline void Ep::post_request(tavor::Entry& entry, tavor::Cookie cookie) noexcept {
  count_request(record(), cookie, entry.opcode, entry.length);
  queue_pair_.requests().post(entry);
  entry.cookie = cookie;
  entry.status = tavor::Status::kSuccess;
  if (provider::Link* link = queue_pair_.link()) [[likely]]
    return link->doorbell(entry);
  queue_pair_.flush();
}

template <tavor::Opcode kOpcode, memory::Access kAccess, class Amend>
[[gnu::always_inline]] inline DAT_RETURN Ep::post_transfer(Iov iov, DAT_DTO_COOKIE cookie,
                                                           const DAT_RMR_TRIPLET* remote,
                                                           DAT_COMPLETION_FLAGS flags,
                                                           Amend amend) noexcept {
  constexpr bool kIsSend = kOpcode == tavor::Opcode::kSend;
  constexpr bool kIsRead = kOpcode == tavor::Opcode::kRead;
  if (!kIsSend && !remote) [[unlikely]]
    return bad_argument(5);
  tavor::Entry* entry = nullptr;
  if (const DAT_RETURN problem = begin_request(flags, kIsSend ? 5 : 6, entry)) [[unlikely]] {
    return problem;
  }
  if (kIsRead && abi::kHasUnreliableServices && service_ != provider::Service::kReliable)
      [[unlikely]] {
    return error(DAT_MODEL_NOT_SUPPORTED);
  }

  const TransferLimit limit = limits_[static_cast<size_t>(kOpcode)];
  // Only a read to an RMR has a window for its local segment.
  const bool is_scoped = kAccess == memory::kRemoteWrite &&
                         queue_pair_.keys().slot(iov.triplets->lmr_context).domain == scope();
  uint64_t local_length = 0;
  if (const DAT_RETURN problem =
          take_segments(iov, limit.segments, queue_pair_.keys(), is_scoped ? scope() : domain_id_,
                        kAccess, *entry, local_length)) [[unlikely]] {
    return problem;
  }
  const uint64_t length = kIsRead ? remote->segment_length : local_length;
  if constexpr (!kIsSend) {
    if (length > (kIsRead ? local_length : remote->segment_length)) return error(DAT_LENGTH_ERROR);
    entry->remote_address = abi::address_of(*remote);
    entry->remote_key = remote->rmr_context;
  }
  if (length > limit.length) [[unlikely]]
    return bad_argument(kIsRead ? 5 : 3);

  lane().note_post();
  entry->opcode = kOpcode;
  entry->length = static_cast<uint32_t>(length);
  static_cast<void>(amend(*entry));
  post_request(*entry, {cookie.as_64, handle()});
  return DAT_SUCCESS;
}

template <tavor::Opcode kOpcode>
[[gnu::always_inline]] inline bool Ep::post_at_once(const DAT_LMR_TRIPLET& local,
                                                    DAT_DTO_COOKIE cookie,
                                                    const DAT_RMR_TRIPLET* remote,
                                                    bool suppressed) noexcept {
  constexpr bool kIsSend = kOpcode == tavor::Opcode::kSend;
  tavor::SendQueue& requests = queue_pair_.requests();
  tavor::Segment segment;
  if (!take_usual_segment(local, queue_pair_.longest_at_once(kOpcode), queue_pair_.keys(),
                          domain_id_, memory::kLocalRead, segment) ||
      (!kIsSend && segment.length > remote->segment_length) || !requests.idle() ||
      !requests.has_room()) [[unlikely]] {
    return false;
  }
  provider::Link& link = *queue_pair_.link();
  const provider::Bytes bytes(reinterpret_cast<const std::byte*>(segment.address), segment.length);
  if (kIsSend ? !link.send_at_once(bytes)
              : !link.write_at_once(bytes, abi::address_of(*remote), remote->rmr_context))
      [[unlikely]] {
    return false;
  }
  lane().note_post();
  count_request(record(), {cookie.as_64, handle()}, kOpcode, segment.length);
  suppressed ? queue_pair_.finished_at_once()
             : queue_pair_.finished_at_once(kOpcode, {cookie.as_64, handle()}, segment.length);
  return true;
}

[[gnu::always_inline]] inline bool Ep::post_usual_receive(const DAT_LMR_TRIPLET& local,
                                                          DAT_DTO_COOKIE cookie) noexcept {
  return takes_usual_receives_ &&
         udapl::post_usual_receive(queue_pair_.receives(), queue_pair_.keys(), domain_id_, local,
                                   cookie);
}

[[gnu::always_inline]] inline DAT_RETURN Ep::post_receive(Iov iov, DAT_DTO_COOKIE cookie,
                                                          DAT_COMPLETION_FLAGS flags) noexcept {
  if (srq_) [[unlikely]]
    return error(DAT_INVALID_STATE);
  if (flags != DAT_COMPLETION_DEFAULT_FLAG &&
      (flags != DAT_COMPLETION_UNSIGNALLED_FLAG || receive_stream_.mode() != Notify::kPoster))
      [[unlikely]] {
    return bad_argument(5);
  }
  if (const DAT_RETURN problem =
          udapl::post_receive(queue_pair_.receives(), queue_pair_.keys(), domain_id_, iov, cookie,
                              static_cast<uint8_t>(flags))) [[unlikely]] {
    return problem;
  }
  has_posted_receive_ = true;
  takes_usual_receives_ = state_ != DAT_EP_STATE_DISCONNECTED && !queue_pair_.watch_claims;
  if (state_ == DAT_EP_STATE_DISCONNECTED) [[unlikely]]
    queue_pair_.flush();
  if (queue_pair_.watch_claims) [[unlikely]]
    enforce_watermarks();
  return DAT_SUCCESS;
}

}  // namespace udapl
