// The objects that the limit and function tests start from.
#pragma once

#include <string>

#include "dapltest/buffer.hpp"

namespace dapltest {

/// An open adapter with a PZ, an EVD for an endpoint's events, and one for connection requests.
struct Fixture {
  explicit Fixture(const std::string& adapter_name)
      : adapter(adapter_name),
        pz(adapter.make_pz()),
        evd(adapter.make_evd(8, kEndpointEvents)),
        cr_evd(adapter.make_evd(8, DAT_EVD_CR_FLAG)) {}

  DAT_IA_HANDLE ia() const noexcept { return adapter.handle(); }
  EpHandle make_ep() const { return adapter.make_default_ep(pz, evd); }
  Buffer make_page() const { return {adapter, pz, {kPage}}; }

  DAT_RETURN create_ep(EpHandle& ep, const DAT_EP_ATTR* attributes = nullptr) const {
    const DAT_EVD_HANDLE events = evd;
    return ep.create(dat_ep_create, ia(), DAT_PZ_HANDLE{pz}, events, events, events, attributes);
  }

  /// Calls `listen` with one qualifier after another, until it finds one that is not in use.
  template <class Listen>
  static DAT_RETURN on_free_qualifier(DAT_CONN_QUAL& next, Listen listen) {
    constexpr int kMostTaken = 65536;
    DAT_RETURN result = listen(next++);
    for (int taken = 0; taken < kMostTaken && has_type(result, DAT_CONN_QUAL_IN_USE); ++taken) {
      result = listen(next++);
    }
    return result;
  }

  DAT_RETURN create_psp(PspHandle& psp, DAT_CONN_QUAL& next) const {
    return on_free_qualifier(next, [&](DAT_CONN_QUAL qualifier) {
      return psp.create(dat_psp_create, ia(), qualifier, DAT_EVD_HANDLE{cr_evd},
                        DAT_PSP_CONSUMER_FLAG);
    });
  }

  DAT_RETURN create_rsp(RspHandle& rsp, DAT_EP_HANDLE ep, DAT_CONN_QUAL& next) const {
    return on_free_qualifier(next, [&](DAT_CONN_QUAL qualifier) {
      return rsp.create(dat_rsp_create, ia(), qualifier, ep, DAT_EVD_HANDLE{cr_evd});
    });
  }

  static constexpr uint64_t kPage = 4096;
  /// Qualifiers are 64 bits wide, and a provider must take one that is no port number.
  static constexpr DAT_CONN_QUAL kFirstQualifier = 0xAFFAB1E;

  Adapter adapter;
  PzHandle pz;
  EvdHandle evd;
  EvdHandle cr_evd;
};

inline DAT_RETURN post_receive(DAT_EP_HANDLE ep, Buffer& buffer) {
  return dat_ep_post_recv(ep, 1, buffer.segments().data(), {}, DAT_COMPLETION_DEFAULT_FLAG);
}

}  // namespace dapltest
