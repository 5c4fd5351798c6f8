// The one table of counters. datstat prints it, DAT 2.0's counter extension answers from it, and
// man/list-counters makes udapl-counters(7) of it.
#pragma once

#include <dat2/dat_ib_extensions.h>

#include <algorithm>
#include <span>

#include "base/stats/sheet.hpp"

namespace stats {

/// A counter that the extension has no index for.
inline constexpr int kByName = -1;

template <class Record>
struct Counter {
  const char* name;
  int index;
  const char* index_name;
  bool is_level;  // It goes down as well as up, so it has no rate and is never reset.
  uint64_t (*read)(const Record&);
};

/// A torn record can make any difference negative.
constexpr uint64_t less(uint64_t all, uint64_t some) { return all - std::min(all, some); }

constexpr uint64_t sends(const Endpoint& r) {
  return less(r.requests.posted, r.writes.count + r.immediate_writes.count + r.reads.count +
                                     r.fetch_adds + r.compare_swaps + r.binds);
}
constexpr uint64_t dequeued(const Evd& r) {
  return less(r.popped + r.others_taken, r.fruitful_waits);
}
constexpr uint64_t if_datagram(const Endpoint& r, uint64_t value) {
  return r.state == State::kDatagram ? value : 0;
}
constexpr uint64_t unless_datagram(const Endpoint& r, uint64_t value) {
  return value - if_datagram(r, value);
}
constexpr uint64_t count_of(const Ia& r, Event event) {
  return r.events[static_cast<size_t>(event)];
}

#define UDAPL_ROW(name, index, index_name, is_level, value)                             \
  {                                                                                     \
#name, index, index_name, is_level, [](const auto& r) -> uint64_t { return value; } \
  }
#define COUNT(name, index, meaning, value) UDAPL_ROW(name, index, #index, false, value)
#define LEVEL(name, index, meaning, value) UDAPL_ROW(name, index, #index, true, value)

// clang-format off
inline constexpr Counter<Endpoint> kEndpointCounters[] = {
  COUNT(connects, DCNT_EP_CONNECT, "Connects begun.", r.connects),
  COUNT(disconnects, DCNT_EP_DISCONNECT, "Disconnects asked for.", r.disconnects),
  COUNT(sends, DCNT_EP_POST_SEND, "Sends posted.", unless_datagram(r, sends(r))),
  COUNT(send_bytes, DCNT_EP_POST_SEND_DATA, "Their bytes.", unless_datagram(r, r.sent_bytes)),
  COUNT(datagram_sends, DCNT_EP_POST_SEND_UD, "Datagrams posted.", if_datagram(r, sends(r))),
  COUNT(datagram_send_bytes, DCNT_EP_POST_SEND_UD_DATA, "Their bytes.",
        if_datagram(r, r.sent_bytes)),
  COUNT(writes, DCNT_EP_POST_WRITE, "RDMA writes posted.", r.writes.count),
  COUNT(write_bytes, DCNT_EP_POST_WRITE_DATA, "Their bytes.", r.writes.bytes),
  COUNT(immediate_writes, DCNT_EP_POST_WRITE_IMM, "RDMA writes with immediate data posted.",
        r.immediate_writes.count),
  COUNT(immediate_write_bytes, DCNT_EP_POST_WRITE_IMM_DATA, "Their bytes.",
        r.immediate_writes.bytes),
  COUNT(reads, DCNT_EP_POST_READ, "RDMA reads posted.", r.reads.count),
  COUNT(read_bytes, DCNT_EP_POST_READ_DATA, "Their bytes.", r.reads.bytes),
  COUNT(compare_swaps, DCNT_EP_POST_CMP_SWAP, "Atomic swaps posted.", r.compare_swaps),
  COUNT(fetch_adds, DCNT_EP_POST_FETCH_ADD, "Atomic additions posted.", r.fetch_adds),
  COUNT(binds, kByName, "RMR binds posted.", r.binds),
  LEVEL(requests_outstanding, kByName, "Requests that are posted and not finished.",
        less(r.requests.posted, r.requests.finished)),
  COUNT(receives_posted, DCNT_EP_POST_RECV, "Receives posted to the endpoint itself.",
        r.receives.taken + r.receives.available()),
  COUNT(receive_room_bytes, DCNT_EP_POST_RECV_DATA, "Their bytes. Only under DAT 2.0.",
        r.receives.room),
  LEVEL(receives_available, kByName, "Those that no message has taken.", r.receives.available()),
  COUNT(received, DCNT_EP_RECV, "Sends received.",
        unless_datagram(r, less(r.received.count, r.immediates_received.count))),
  COUNT(received_bytes, DCNT_EP_RECV_DATA, "Their bytes.",
        unless_datagram(r, less(r.received.bytes, r.immediates_received.bytes))),
  COUNT(datagrams_received, DCNT_EP_RECV_UD, "Datagrams received.",
        if_datagram(r, r.received.count)),
  COUNT(datagram_received_bytes, DCNT_EP_RECV_UD_DATA, "The lengths that their receives report.",
        if_datagram(r, r.received.bytes)),
  COUNT(immediates_received, DCNT_EP_RECV_RDMA_IMM, "RDMA writes with immediate data received.",
        r.immediates_received.count),
  COUNT(immediate_received_bytes, DCNT_EP_RECV_RDMA_IMM_DATA, "Their bytes.",
        r.immediates_received.bytes),
  LEVEL(messages_waiting, kByName, "Whole messages that wait in this process for a receive.",
        r.messages_waiting),
  COUNT(dropped, kByName, "Messages of an unreliable service that found no receive.", r.dropped),
  COUNT(peer_writes, kByName, "RDMA writes of the peer's that the library has placed.",
        r.peer_writes.count),
  COUNT(peer_write_bytes, kByName, "Their bytes.", r.peer_writes.bytes),
  COUNT(peer_reads, kByName, "RDMA reads and atomics of the peer's that the library has served.",
        r.peer_reads.count),
  COUNT(peer_read_bytes, kByName, "Their bytes.", r.peer_reads.bytes),
};

inline constexpr Counter<Srq> kSrqCounters[] = {
  LEVEL(size, kByName, "The most receives that it holds.", r.receives.capacity),
  LEVEL(available, kByName, "Receives that no message has taken.", r.receives.available()),
  LEVEL(lowest, kByName, "The fewest that a message has left available.",
        std::min<uint64_t>(r.receives.lowest, r.receives.available())),
  COUNT(taken, kByName, "Receives that messages have taken.", r.receives.taken),
  COUNT(ran_dry, kByName, "How often a message took the last one.", r.receives.ran_dry),
};

inline constexpr Counter<Evd> kEvdCounters[] = {
  LEVEL(length, kByName, "The events that it was made or resized for.", r.length),
  LEVEL(depth, kByName, "Events that are queued.", less(r.pushed, r.popped) + r.others),
  LEVEL(highest, kByName, "The most that have been.", r.highest),
  COUNT(overflows, kByName, "How often it has grown past its length.", r.overflows),
  COUNT(lost, kByName, "Events that found no room. A completion always finds room.", r.lost),
  COUNT(events, kByName, "Events that the program has taken.", r.popped + r.others_taken),
  COUNT(waits, DCNT_EVD_WAIT, "Waits.", r.waits),
  COUNT(blocked_waits, DCNT_EVD_WAIT_BLOCKED, "Those that did not find their events at once.",
        r.blocked_waits),
  COUNT(dequeues, DCNT_EVD_DEQUEUE, "Dequeues.", dequeued(r) + r.empty_dequeues),
  COUNT(found_dequeues, DCNT_EVD_DEQUEUE_FOUND, "Those that gave an event.", dequeued(r)),
  COUNT(empty_dequeues, DCNT_EVD_DEQUEUE_NOT_FOUND, "Those that gave none.", r.empty_dequeues),
};

inline constexpr Counter<ServicePoint> kServicePointCounters[] = {
  COUNT(requests, kByName, "Connection requests put on its EVD.", r.requests),
  LEVEL(unanswered, kByName, "Those that the program has yet to accept or reject.", r.unanswered),
  LEVEL(queued, kByName, "Further ones that it has heard, which wait for room.", r.queued),
};

inline constexpr Counter<Ia> kIaCounters[] = {
  COUNT(pzs_created, DCNT_IA_PZ_CREATE, "PZs created.", r.objects[DAT_HANDLE_TYPE_PZ].created),
  COUNT(pzs_freed, DCNT_IA_PZ_FREE, "PZs freed.", r.objects[DAT_HANDLE_TYPE_PZ].freed),
  COUNT(lmrs_created, DCNT_IA_LMR_CREATE, "LMRs created.", r.objects[DAT_HANDLE_TYPE_LMR].created),
  COUNT(lmrs_freed, DCNT_IA_LMR_FREE, "LMRs freed.", r.objects[DAT_HANDLE_TYPE_LMR].freed),
  COUNT(rmrs_created, DCNT_IA_RMR_CREATE, "RMRs created.", r.objects[DAT_HANDLE_TYPE_RMR].created),
  COUNT(rmrs_freed, DCNT_IA_RMR_FREE, "RMRs freed.", r.objects[DAT_HANDLE_TYPE_RMR].freed),
  COUNT(psps_created, DCNT_IA_PSP_CREATE, "PSPs created on a given qualifier.",
        less(r.objects[DAT_HANDLE_TYPE_PSP].created, count_of(r, Event::kListenOnAny))),
  COUNT(psps_created_on_any, DCNT_IA_PSP_CREATE_ANY, "PSPs created on any.",
        count_of(r, Event::kListenOnAny)),
  COUNT(psps_freed, DCNT_IA_PSP_FREE, "PSPs freed.", r.objects[DAT_HANDLE_TYPE_PSP].freed),
  COUNT(rsps_created, DCNT_IA_RSP_CREATE, "RSPs created.", r.objects[DAT_HANDLE_TYPE_RSP].created),
  COUNT(rsps_freed, DCNT_IA_RSP_FREE, "RSPs freed.", r.objects[DAT_HANDLE_TYPE_RSP].freed),
  COUNT(evds_created, DCNT_IA_EVD_CREATE, "EVDs created.", r.objects[DAT_HANDLE_TYPE_EVD].created),
  COUNT(evds_freed, DCNT_IA_EVD_FREE, "EVDs freed.", r.objects[DAT_HANDLE_TYPE_EVD].freed),
  COUNT(eps_created, DCNT_IA_EP_CREATE, "Endpoints created.",
        r.objects[DAT_HANDLE_TYPE_EP].created),
  COUNT(eps_freed, DCNT_IA_EP_FREE, "Endpoints freed.", r.objects[DAT_HANDLE_TYPE_EP].freed),
  COUNT(srqs_created, DCNT_IA_SRQ_CREATE, "SRQs created.", r.objects[DAT_HANDLE_TYPE_SRQ].created),
  COUNT(srqs_freed, DCNT_IA_SRQ_FREE, "SRQs freed.", r.objects[DAT_HANDLE_TYPE_SRQ].freed),
  COUNT(requests, DCNT_IA_SP_CR, "Connection requests given to the program.",
        r.objects[DAT_HANDLE_TYPE_CR].created),
  COUNT(accepts, DCNT_IA_SP_CR_ACCEPTED, "Those that it accepted.", count_of(r, Event::kAccept)),
  COUNT(rejects, DCNT_IA_SP_CR_REJECTED, "Those that it rejected.", count_of(r, Event::kReject)),
  COUNT(async_events, DCNT_IA_ASYNC_ERROR, "Asynchronous events.", count_of(r, Event::kAsync)),
  COUNT(connects, DCNT_IA_CM_REQ_TX, "Connects begun.", count_of(r, Event::kConnect)),
  COUNT(connects_established, DCNT_IA_CM_ACTIVE_EST, "Connects that were established.",
        count_of(r, Event::kEstablishedActive)),
  COUNT(connects_rejected, DCNT_IA_CM_USER_REJ_RX, "Connects that the peer's program rejected.",
        count_of(r, Event::kRejected)),
  COUNT(connects_refused, DCNT_IA_CM_ERR_REFUSED, "Connects that something else refused.",
        count_of(r, Event::kRefused)),
  COUNT(connects_unanswered, DCNT_IA_CM_ERR_TIMEOUT, "Connects that timed out or reached no host.",
        count_of(r, Event::kUnanswered)),
  COUNT(accepts_established, DCNT_IA_CM_PASSIVE_EST, "Accepts that were established.",
        count_of(r, Event::kEstablishedPassive)),
  COUNT(broken, DCNT_IA_CM_ERR, "Connections and accepts that broke.", count_of(r, Event::kBroken)),
};
// clang-format on

#undef LEVEL
#undef COUNT
#undef UDAPL_ROW

template <class Record>
using Counters = std::span<const Counter<Record>>;

constexpr Counters<Endpoint> counters_of(const Endpoint& /*any*/) { return kEndpointCounters; }
constexpr Counters<Srq> counters_of(const Srq& /*any*/) { return kSrqCounters; }
constexpr Counters<Evd> counters_of(const Evd& /*any*/) { return kEvdCounters; }
constexpr Counters<ServicePoint> counters_of(const ServicePoint& /*any*/) {
  return kServicePointCounters;
}
constexpr Counters<Ia> counters_of(const Ia& /*any*/) { return kIaCounters; }

}  // namespace stats
