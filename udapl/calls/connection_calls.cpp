// Connecting and disconnecting: the active side, dat_psp_*, dat_rsp_* and dat_cr_*.
#include <dat/udapl.h>

#include "base/interface.hpp"
#include "base/process.hpp"
#include "udapl/calls/patterns.hpp"
#include "udapl/cr.hpp"

namespace udapl {
namespace {

/// Refuses a bad size at `size_position`, or a missing pointer after it.
provider::Bytes private_bytes(uint32_t most, DAT_COUNT size, const void* data, int size_position) {
  if (static_cast<uint32_t>(size) > most) {
    throw Refusal(bad_argument(size_position));
  }
  if (!data && size > 0) throw Refusal(bad_argument(size_position + 1));
  return {static_cast<const std::byte*>(data), static_cast<size_t>(size)};
}

DAT_RETURN ep_connect(DAT_EP_HANDLE handle, DAT_IA_ADDRESS_PTR remote, DAT_CONN_QUAL qualifier,
                      DAT_TIMEOUT timeout, DAT_COUNT data_size, DAT_PVOID data, DAT_QOS qos,
                      DAT_CONNECT_FLAGS flags) noexcept {
  return with<Ep>(handle, [&](Ep& ep) {
    if (!remote) return bad_argument(2);
    const auto address = base::Address::from(*remote);
    if (!address || address->family() != ep.transport().address().family()) {
      return error(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNSUPPORTED);
    }
    if (qualifier == 0) return bad_argument(3);
    if (timeout == 0) return bad_argument(4);
    if ((qos & ~kEveryQos) || flags != DAT_CONNECT_DEFAULT_FLAG) {
      return error(DAT_MODEL_NOT_SUPPORTED);
    }
    const base::Address found = base::destination(*address, ep.transport().address());
    return ep.connect({found, qualifier, timeout},
                      private_bytes(ep.ia().max_private_data(ep.service()), data_size, data, 5));
  });
}

DAT_RETURN ep_dup_connect(DAT_EP_HANDLE handle, DAT_EP_HANDLE model_handle, DAT_TIMEOUT timeout,
                          DAT_COUNT data_size, DAT_PVOID data, DAT_QOS qos) noexcept {
  return arranging<Ep>(handle, [&](Ep& ep) {
    const Ep* model = Ep::from(model_handle, ep.ia());
    if (!model) return bad_handle(Ep::kInvalid);
    const Destination destination = [&] {
      const LaneGuard guard(*model);
      if (model->state() != DAT_EP_STATE_CONNECTED) throw Refusal(model->wrong_state());
      return model->destination(timeout);
    }();
    if (timeout == 0) return bad_argument(3);
    if (qos & ~kEveryQos) return error(DAT_MODEL_NOT_SUPPORTED);
    const LaneGuard guard(ep);
    return ep.connect(destination,
                      private_bytes(ep.ia().max_private_data(ep.service()), data_size, data, 4));
  });
}

DAT_RETURN ep_disconnect(DAT_EP_HANDLE handle, DAT_CLOSE_FLAGS flags) noexcept {
  return with<Ep>(handle, [&](Ep& ep) {
    if (flags != DAT_CLOSE_ABRUPT_FLAG && flags != DAT_CLOSE_GRACEFUL_FLAG) return bad_argument(2);
    return ep.disconnect(flags == DAT_CLOSE_GRACEFUL_FLAG);
  });
}

DAT_RETURN ep_reset(DAT_EP_HANDLE handle) noexcept {
  return with<Ep>(handle, [](Ep& ep) { return ep.reset(); });
}

DAT_RETURN create_psp(Ia& ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd_handle,
                      DAT_PSP_FLAGS flags, DAT_PSP_HANDLE* psp_handle) {
  Evd& evd = ServicePoint::ready_to_listen(ia, evd_handle);
  if (flags != DAT_PSP_CONSUMER_FLAG && flags != DAT_PSP_PROVIDER_FLAG) return bad_argument(4);
  if (!psp_handle) return bad_argument(5);
  const std::lock_guard guard(ia.join({&evd}).lane().lock());
  return created(new Psp(evd, qualifier, flags), psp_handle);
}

DAT_RETURN psp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd_handle,
                      DAT_PSP_FLAGS flags, DAT_PSP_HANDLE* psp_handle) noexcept {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    if (qualifier == 0) return bad_argument(2);
    return create_psp(ia, qualifier, evd_handle, flags, psp_handle);
  });
}

DAT_RETURN psp_create_any(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL* qualifier,
                          DAT_EVD_HANDLE evd_handle, DAT_PSP_FLAGS flags,
                          DAT_PSP_HANDLE* psp_handle) noexcept {
  const DAT_RETURN result = with<Ia>(ia_handle, [&](Ia& ia) -> DAT_RETURN {
    if (!qualifier) return bad_argument(2);
    if (const DAT_RETURN problem = create_psp(ia, 0, evd_handle, flags, psp_handle)) return problem;
    ia.sheet().count(stats::Event::kListenOnAny);
    *qualifier = Psp::from(*psp_handle)->qualifier();
    return DAT_SUCCESS;
  });
  return result == error(DAT_CONN_QUAL_IN_USE) ? error(DAT_CONN_QUAL_UNAVAILABLE) : result;
}

DAT_RETURN rsp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE ep_handle,
                      DAT_EVD_HANDLE evd_handle, DAT_RSP_HANDLE* rsp_handle) noexcept {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    Ep* ep = Ep::from(ep_handle, ia);
    if (qualifier == 0) return bad_argument(2);
    if (ep_handle && !ep) return bad_handle(Ep::kInvalid);
    Evd& evd = ServicePoint::ready_to_listen(ia, evd_handle);
    if (!rsp_handle) return bad_argument(5);
    const std::lock_guard guard(ia.join({&evd, ep}).lane().lock());
    if (ep && ep->state() != DAT_EP_STATE_UNCONNECTED) return ep->wrong_state();
    return created(new Rsp(evd, qualifier, ep), rsp_handle);
  });
}

DAT_RETURN cr_query(DAT_CR_HANDLE handle, DAT_CR_PARAM_MASK mask,
                    DAT_CR_PARAM* parameters) noexcept {
  const bool wants_caller = mask == UDAPL_CR_FIELD_CALLER;
  const DAT_RETURN problem =
      query<Cr, DAT_CR_FIELD_ALL>(handle, wants_caller ? DAT_CR_FIELD_ALL : mask, parameters);
  if (problem || !wants_caller) return problem;
  return guarded([&]() -> DAT_RETURN {
    std::optional<provider::LocalPeer> peer;
    locked<Cr>(handle, [&](const Cr& cr) -> DAT_RETURN {
      peer = cr.local_peer();
      return DAT_SUCCESS;
    });
    if (!peer) return error(DAT_MODEL_NOT_SUPPORTED);
    // With no lock, since it looks through /proc.
    if (peer->socket != 0) peer->process = base::holder_of_socket(peer->socket);
    reinterpret_cast<UDAPL_CR_PARAM*>(parameters)->caller = {peer->user, peer->process};
    return DAT_SUCCESS;
  });
}

DAT_RETURN cr_accept(DAT_CR_HANDLE handle, DAT_EP_HANDLE ep_handle, DAT_COUNT data_size,
                     DAT_PVOID data) noexcept {
  return guarded([&]() -> DAT_RETURN {
    Cr* cr = Cr::from(handle);
    if (!cr) return bad_handle(Cr::kInvalid);
    const provider::Bytes answer =
        private_bytes(cr->ia().max_private_data(cr->service()), data_size, data, 3);
    if (const DAT_RETURN problem = cr->accept(ep_handle, answer)) return problem;
    cr->ia().sheet().count(stats::Event::kAccept);
    const LaneGuard guard(*cr);
    delete cr;
    return DAT_SUCCESS;
  });
}

DAT_RETURN cr_handoff(DAT_CR_HANDLE handle, DAT_CONN_QUAL qualifier) noexcept {
  return arranging<Cr>(handle, [&](Cr& cr) -> DAT_RETURN {
    ServicePoint* next = ServicePoint::find(cr.ia(), qualifier);
    if (!next) return bad_argument(2);
    const std::lock_guard guard(cr.ia().join({&cr, &next->object()}).lane().lock());
    auto request = cr.give_up();
    delete &cr;
    next->requested(std::move(request));
    return DAT_SUCCESS;
  });
}

}  // namespace

DAT_RETURN cr_reject(DAT_CR_HANDLE handle, DAT_COUNT data_size, DAT_PVOID data) noexcept {
  return with<Cr>(handle, [&](Cr& cr) -> DAT_RETURN {
    cr.reject(private_bytes(cr.ia().max_private_data(), data_size, data, 2));
    cr.ia().sheet().count(stats::Event::kReject);
    delete &cr;
    return DAT_SUCCESS;
  });
}

void add_connection_calls(DAT_PROVIDER& table) noexcept {
  table.ep_connect_func = ep_connect;
  table.ep_dup_connect_func = ep_dup_connect;
  table.ep_disconnect_func = ep_disconnect;
  table.ep_reset_func = ep_reset;
  table.psp_create_func = psp_create;
  table.psp_create_any_func = psp_create_any;
  table.psp_query_func = query<Psp, DAT_PSP_FIELD_ALL>;
  table.psp_free_func = free_unless_used<Psp>;
  table.rsp_create_func = rsp_create;
  table.rsp_query_func = query<Rsp, DAT_RSP_FIELD_ALL>;
  table.rsp_free_func = free_unless_used<Rsp>;
  table.cr_query_func = cr_query;
  table.cr_accept_func = cr_accept;
  table.cr_handoff_func = cr_handoff;
}

}  // namespace udapl
