// An open interface adapter, and the plain objects made from it.
#pragma once

#include <string>

#include "dapltest/handle.hpp"

namespace dapltest {

struct OpenFailure : Failure {
  using Failure::Failure;
};

class Adapter {
 public:
  explicit Adapter(std::string name, DAT_COUNT async_events = 8);

  const std::string& name() const noexcept { return name_; }
  DAT_IA_HANDLE handle() const noexcept { return ia_; }
  DAT_EVD_HANDLE async_evd() const noexcept { return async_evd_; }
  const DAT_IA_ATTR& limits() const noexcept { return limits_; }
  const DAT_PROVIDER_ATTR& provider() const noexcept { return provider_; }

  PzHandle make_pz() const;
  CnoHandle make_cno() const;
  EvdHandle make_evd(DAT_COUNT length, DAT_EVD_FLAGS flags,
                     DAT_CNO_HANDLE cno = DAT_HANDLE_NULL) const;
  /// An endpoint with default attributes, whose streams all go to `evd`.
  EpHandle make_default_ep(DAT_PZ_HANDLE pz, DAT_EVD_HANDLE evd) const;

  /// The attributes that the provider gives an endpoint which asks for none.
  DAT_EP_ATTR default_ep_attributes() const;

  /// The address that clients give to -s, in numbers.
  std::string address() const;

  void trace_limits() const;

 private:
  std::string name_;
  DAT_EVD_HANDLE async_evd_ = DAT_HANDLE_NULL;
  IaHandle ia_;
  DAT_IA_ATTR limits_{};
  DAT_PROVIDER_ATTR provider_{};
};

/// An EVD with these flags can serve as all three of an endpoint's.
inline const auto kEndpointEvents =
    static_cast<DAT_EVD_FLAGS>(DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG);

DAT_RETURN open_ia(IaHandle& ia, std::string name, DAT_COUNT async_events,
                   DAT_EVD_HANDLE& async_evd);

/// The first adapter that the registry lists.
std::string default_adapter_name();

}  // namespace dapltest
