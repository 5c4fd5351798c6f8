// The named attributes of DAT 2.0, and the events of its extension.
#include "udapl/abi/dat2.hpp"

#include <bit>
#include <cstring>
#include <iterator>

#include "udapl/result.hpp"

namespace udapl::abi {
namespace {

using provider::Service;
using Features = std::array<DAT_NAMED_ATTR, 9>;

/// `mtu` is null for a device without datagrams.
constexpr Features features_of(const char* mtu, bool atomics, bool immediate_data) {
  const auto text = [](bool has) { return has ? "TRUE" : "FALSE"; };
  return {{
      {"DAT_EXTENSION_INTERFACE", "TRUE"},
      {DAT_IB_ATTR_FETCH_AND_ADD, text(atomics)},
      {DAT_IB_ATTR_CMP_AND_SWAP, text(atomics)},
      {DAT_IB_ATTR_IMMED_DATA, text(immediate_data)},
      {DAT_IB_ATTR_UD, text(mtu != nullptr)},
      {DAT_IB_ATTR_COUNTERS, "TRUE"},
      {"DAT_IB_RDMA_READ", "TRUE"},
      {"DAT_IB_CONNECTIVITY_MODE", "DIRECT"},
      {"DAT_IB_TRANSPORT_MTU", mtu ? mtu : "4096"},  // Programs size any message by it.
  }};
}

constexpr std::array<std::array<Features, 2>, 2> features_for(const char* mtu) {
  return {{{features_of(mtu, false, false), features_of(mtu, false, true)},
           {features_of(mtu, true, false), features_of(mtu, true, true)}}};
}

// They must outlive an open query's IA. Not const, because DAT's pointer to them is not.
constinit std::array features{features_for(nullptr), features_for("256"),  features_for("512"),
                              features_for("1024"),  features_for("2048"), features_for("4096")};

void extend(DAT_EVENT& event, DAT_IB_EXT_TYPE type, DAT_IB_DTOS operation,
            uint32_t immediate = 0) noexcept {
  DAT_DTO_COMPLETION_EVENT_DATA& done = event.event_data.dto_completion_event_data;
  event.event_number = static_cast<DAT_EVENT_NUMBER>(DAT_IB_DTO_EVENT);
  done.operation = static_cast<DAT_DTOS>(operation);
  complete(event, Extension{type, static_cast<DAT_IB_STATUS>(done.status), {{immediate}}});
}

const char* named_service(const DAT_NAMED_ATTR* attributes, DAT_COUNT count) noexcept {
  for (DAT_COUNT i = 0; attributes && i < count; ++i) {
    const auto [name, value] = attributes[i];
    if (name && value && std::strcmp(name, "service") == 0) return value;
  }
  return nullptr;
}

}  // namespace

void complete_extended(DAT_EVENT& event, const tavor::Entry& entry) noexcept {
  using tavor::Opcode;
  DAT_DTO_COMPLETION_EVENT_DATA& done = event.event_data.dto_completion_event_data;
  switch (entry.opcode) {
    case Opcode::kSend: return extend(event, DAT_IB_UD_SEND, DAT_IB_DTO_SEND_UD);
    case Opcode::kFetchAdd: return extend(event, DAT_IB_FETCH_AND_ADD, DAT_IB_DTO_FETCH_ADD);
    case Opcode::kCompareSwap: return extend(event, DAT_IB_CMP_AND_SWAP, DAT_IB_DTO_CMP_SWAP);
    case Opcode::kWriteImmediate:
      return extend(event, DAT_IB_RDMA_WRITE_IMMED, DAT_IB_DTO_RDMA_WRITE_IMMED);
    case Opcode::kSendInvalidate: done.operation = DAT_DTO_SEND; return;
    default:
      if (entry.has(tavor::Entry::kDatagram)) {
        return extend(event, DAT_IB_UD_RECV, DAT_IB_DTO_RECV_UD);
      }
      if (entry.has(tavor::Entry::kImmediate)) {
        return extend(event, DAT_IB_RDMA_WRITE_IMMED_DATA, DAT_IB_DTO_RECV_IMMED, entry.remote_key);
      }
      done.operation = DAT_DTO_RECEIVE_WITH_INVALIDATE;
      done.rmr_context = entry.remote_key;
  }
}

void complete(DAT_PROVIDER_ATTR& attributes, const provider::Capabilities& can,
              bool line_is_thread_safe) noexcept {
  // We are thread-safe either way, but OpenFabrics' registry finds an IA's line by this.
  attributes.is_thread_safe = to_boolean(line_is_thread_safe);
  attributes.rdma_read_lmr_rmr_context_exposure = to_boolean(can.read_needs_remote_write);
  attributes.rmr_scope_supported = can.scopes_windows ? DAT_RMR_SCOPE_ANY : DAT_RMR_SCOPE_PZ;
  Features& named = features.at(std::bit_width(can.mtu / 256))[can.atomics][can.immediate_data];
  attributes.num_provider_specific_attr = std::size(named);
  attributes.provider_specific_attr = named.data();
}

std::optional<Service> service_of(const DAT_EP_ATTR& attributes) noexcept {
  const char* name =
      named_service(attributes.ep_transport_specific, attributes.ep_transport_specific_count);
  if (!name)
    name = named_service(attributes.ep_provider_specific, attributes.ep_provider_specific_count);
  if (name && std::strcmp(name, "uc") == 0) return Service::kUnreliableConnected;
  if (name && std::strcmp(name, "rc") != 0) return std::nullopt;
  return !name && attributes.service_type == service_type_of(Service::kDatagram)
             ? Service::kDatagram
             : Service::kReliable;
}

}  // namespace udapl::abi
