// A connection request that waits for the program's answer.
#pragma once

#include "udapl/service_point.hpp"

namespace udapl {

/// Destroyed unanswered, it refuses the request, and gives back or destroys its endpoint.
class Cr final : public Object<Cr, DAT_HANDLE_TYPE_CR>, public base::ListHook<ServicePoint> {
 public:
  static constexpr auto kInvalid = DAT_INVALID_HANDLE_CR;

  Cr(Ia& ia, ServicePoint& origin, std::unique_ptr<provider::ConnectRequest> request, Ep* reserved,
     bool make_ep);
  ~Cr() override;

  bool blocks_close() const noexcept override { return false; }
  void forget_origin() noexcept { origin_ = nullptr; }
  provider::Service service() const noexcept { return service_; }
  DAT_CR_PARAM query() noexcept;
  std::optional<provider::LocalPeer> local_peer() const { return request_->local_peer(); }

  // After any of these has succeeded, all that is left is to destroy the CR.
  /// Called with no lock, since the endpoint may be in another lane.
  DAT_RETURN accept(DAT_EP_HANDLE ep_handle, provider::Bytes private_data);
  void reject(provider::Bytes private_data) noexcept { request_->reject(private_data); }
  std::unique_ptr<provider::ConnectRequest> give_up() noexcept { return std::move(request_); }

 private:
  std::unique_ptr<provider::ConnectRequest> request_;
  ServicePoint* origin_;
  DAT_CONN_QUAL qualifier_;
  base::Address remote_;
  Ep* ep_;
  provider::Service service_ = provider::Service::kReliable;
  DAT_COUNT private_data_size_ = 0;
  alignas(8) std::array<std::byte, kMaxPrivateData> private_data_;
};

}  // namespace udapl
