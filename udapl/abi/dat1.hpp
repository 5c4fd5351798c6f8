// DAT 1.2.
#pragma once

#include <dat/dat_registry.h>

#include <array>
#include <optional>

#include "dat/result.hpp"
#include "provider/device.hpp"
#include "provider/preface.hpp"

namespace udapl::abi {

// ---- Layouts

/// Of a segment or a transfer.
using Length = DAT_VLEN;

inline constexpr DAT_HANDLE_TYPE kLastHandleType = DAT_HANDLE_TYPE_SRQ;
inline constexpr std::array kServicePointTypes{DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_RSP};
inline constexpr uint64_t kCnoFields = DAT_CNO_FIELD_ALL;

inline DAT_VADDR address_of(const DAT_RMR_TRIPLET& remote) noexcept {
  return remote.target_address;
}

/// `fd` is negative if the CNO has no descriptor.
inline DAT_CNO_PARAM cno_parameters(DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent,
                                    int /*fd*/) noexcept {
  return {ia, agent};
}

/// What an event has beyond its data.
struct Extension {};

/// Each fills in the members that only this version has, where zero will not do.
inline void complete(DAT_EVENT&, const tavor::Entry&) noexcept {}
inline void complete(DAT_EVENT&, const Extension&) noexcept {}
inline void complete(DAT_EP_PARAM&, int /*family*/) noexcept {}
inline void complete(DAT_IA_ATTR&) noexcept {}
inline void complete(DAT_RMR_PARAM&, bool /*for_one_ep*/) noexcept {}
inline void complete(DAT_PROVIDER_ATTR&, const provider::Capabilities&,
                     bool /*line_is_thread_safe*/) noexcept {}

// ---- Rules

inline constexpr uint32_t kMostPrivateData = provider::Capabilities().max_private_data;
/// From a dequeue that finds nothing, and a CNO wait that times out.
inline constexpr DAT_RETURN kQueueEmpty = dat::error(DAT_QUEUE_EMPTY);
inline constexpr unsigned kPrivileges = DAT_MEM_PRIV_ALL_FLAG;
inline constexpr bool kHasCounters = false;
inline constexpr bool kPostsOperands = false;
/// What every LMR allows, whatever was asked for.
inline constexpr DAT_MEM_PRIV_FLAGS kImpliedPrivileges = DAT_MEM_PRIV_NONE_FLAG;
/// Whether a post must keep to its endpoint's max_message_size and max_rdma_size.
inline constexpr bool kEnforcesEpSizes = true;
/// Whether the async EVD hears of the end of each connection on an SRQ.
inline constexpr bool kReportsEndOnSrq = false;
inline constexpr DAT_COUNT kShortestAsyncEvd = 1;
inline constexpr bool kRejectHasPrivateData = false;
inline constexpr bool kCnoMayHaveFd = false;

// ---- Services

inline constexpr bool kHasUnreliableServices = false;

/// The one that an endpoint's attributes ask for; nothing if it is unknown.
inline std::optional<provider::Service> service_of(const DAT_EP_ATTR&) noexcept {
  return provider::Service::kReliable;
}
constexpr DAT_SERVICE_TYPE service_type_of(provider::Service) { return DAT_SERVICE_TYPE_RC; }

/// How a request for that service is announced.
constexpr DAT_EVENT_NUMBER request_event(provider::Service) { return DAT_CONNECTION_REQUEST_EVENT; }
constexpr Extension request_extension(provider::Service) { return {}; }

// ---- The registry

/// Whether it reads an adapter's name from the table that the IA's handle points to.
inline constexpr bool kRegistryReadsName = false;

/// The handle by which the program knows an IA.
inline DAT_IA_HANDLE program_handle(DAT_IA_HANDLE ours) noexcept { return ours; }

}  // namespace udapl::abi
