// DAT 2.0, with the habits of OpenFabrics' library that its programs have come to need.
#pragma once

#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>

#include <array>
#include <cstring>
#include <optional>

#include "provider/device.hpp"
#include "provider/preface.hpp"

// Every libdat2 exports it, and no header declares it.
extern "C" DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE handle, DAT_IA_HANDLE* other_form);

namespace udapl::abi {

// ---- Layouts

using Length = DAT_SEG_LENGTH;

inline constexpr DAT_HANDLE_TYPE kLastHandleType = DAT_HANDLE_TYPE_CSP;
inline constexpr std::array kServicePointTypes{DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_RSP,
                                               DAT_HANDLE_TYPE_CSP};
// DAT_CNO_FIELD_ALL is a number here, and not the sum of the others.
inline constexpr uint64_t kCnoFields = DAT_CNO_FIELD_PROXY | DAT_CNO_FIELD_ALL;

inline DAT_VADDR address_of(const DAT_RMR_TRIPLET& remote) noexcept {
  return remote.virtual_address;
}

inline DAT_CNO_PARAM cno_parameters(DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent,
                                    int fd) noexcept {
  if (fd >= 0) return {ia, DAT_PROXY_TYPE_FD, {.fd = fd}};
  return {
      ia, agent.proxy_agent_func ? DAT_PROXY_TYPE_AGENT : DAT_PROXY_TYPE_NONE, {.agent = agent}};
}

/// The one kind of socket that an adapter stands for.
constexpr DAT_COMM comm_of(int family) { return {family, SOCK_STREAM, IPPROTO_TCP}; }

using Extension = DAT_IB_EXTENSION_EVENT_DATA;

inline void complete(DAT_EVENT& event, const Extension& extension) noexcept {
  std::memcpy(event.event_extension_data, &extension, sizeof extension);
}
void complete_extended(DAT_EVENT& event, const tavor::Entry& entry) noexcept;
inline void complete(DAT_EVENT& event, const tavor::Entry& entry) noexcept {
  using tavor::Entry, tavor::Opcode;
  static_assert(static_cast<int>(Opcode::kSend) == DAT_DTO_SEND &&
                static_cast<int>(Opcode::kWrite) == DAT_DTO_RDMA_WRITE &&
                static_cast<int>(Opcode::kRead) == DAT_DTO_RDMA_READ);
  DAT_DTOS& operation = event.event_data.dto_completion_event_data.operation;
  if (entry.opcode <= Opcode::kRead && !entry.has(Entry::kDatagram)) {
    operation = static_cast<DAT_DTOS>(entry.opcode);
  } else if (entry.opcode == Opcode::kReceive &&
             !(entry.flags & (Entry::kImmediate | Entry::kInvalidated | Entry::kDatagram))) {
    operation = DAT_DTO_RECEIVE;
  } else {
    complete_extended(event, entry);
  }
}
inline void complete(DAT_IA_ATTR& ia) noexcept {
  ia.extension_supported = DAT_EXTENSION_IB;
  ia.extension_version = DAT_IB_EXTENSION_VERSION;
}
inline void complete(DAT_EP_PARAM& ep, int family) noexcept { ep.comm = comm_of(family); }
inline void complete(DAT_RMR_PARAM& rmr, bool for_one_ep) noexcept {
  rmr.rmr_scope = for_one_ep ? DAT_RMR_SCOPE_EP : DAT_RMR_SCOPE_PZ;
}
void complete(DAT_PROVIDER_ATTR& attributes, const provider::Capabilities& can,
              bool line_is_thread_safe) noexcept;

// ---- Rules

// A reject's data follows our mark, and on siw the read limits too. rdma_cm takes 255 bytes in all,
// and siw sends 251.
inline constexpr uint32_t kMostPrivateData = 244;
// Without the class bit: dtest compares the whole result.
inline constexpr DAT_RETURN kQueueEmpty = DAT_QUEUE_EMPTY;
inline constexpr unsigned kPrivileges = +DAT_MEM_PRIV_ALL_FLAG | DAT_IB_MEM_PRIV_REMOTE_ATOMIC;
inline constexpr bool kHasCounters = true;
inline constexpr bool kPostsOperands = true;
// dtest sends from memory that has only local write.
inline constexpr DAT_MEM_PRIV_FLAGS kImpliedPrivileges = DAT_MEM_PRIV_LOCAL_READ_FLAG;
// dtest moves 4 MiB on an endpoint that is made for 64 KiB.
inline constexpr bool kEnforcesEpSizes = false;
// dtestsrq waits for these events, and lets 100 gather on an EVD for which it asked 8.
inline constexpr bool kReportsEndOnSrq = true;
inline constexpr DAT_COUNT kShortestAsyncEvd = 1024;
inline constexpr bool kRejectHasPrivateData = true;
inline constexpr bool kCnoMayHaveFd = true;

// ---- Services

inline constexpr bool kHasUnreliableServices = true;

std::optional<provider::Service> service_of(const DAT_EP_ATTR& attributes) noexcept;
constexpr DAT_SERVICE_TYPE service_type_of(provider::Service service) {
  return service == provider::Service::kDatagram
             ? static_cast<DAT_SERVICE_TYPE>(DAT_IB_SERVICE_TYPE_UD)
             : DAT_SERVICE_TYPE_RC;
}

constexpr DAT_EVENT_NUMBER request_event(provider::Service service) {
  return service == provider::Service::kDatagram
             ? static_cast<DAT_EVENT_NUMBER>(DAT_IB_UD_CONNECTION_REQUEST_EVENT)
             : DAT_CONNECTION_REQUEST_EVENT;
}
inline Extension request_extension(provider::Service service) noexcept {
  return service == provider::Service::kDatagram ? Extension{DAT_IB_UD_CONNECT_REQUEST}
                                                 : Extension{};
}

// ---- The registry

// OpenFabrics' does, to find the line of an IA that it closes.
inline constexpr bool kRegistryReadsName = true;

// OpenFabrics' gives programs a number, and crashes if they hand it our pointer.
inline DAT_IA_HANDLE program_handle(DAT_IA_HANDLE ours) noexcept {
  DAT_IA_HANDLE theirs = DAT_HANDLE_NULL;
  return dats_get_ia_handle(ours, &theirs) == DAT_SUCCESS ? theirs : ours;
}

}  // namespace udapl::abi
