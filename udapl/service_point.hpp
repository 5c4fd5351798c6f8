// Public and reserved service points: they listen on a qualifier, and turn requests into CRs.
#pragma once

#include <list>

#include "udapl/ep.hpp"

namespace udapl {

class Cr;

/// A request that finds no room on the EVD waits its turn, for as long as its caller does.
class ServicePoint : public provider::Acceptor {
 public:
  /// The one that listens on `qualifier`, or null. Needs the IA's mutex, and no lane's lock.
  static ServicePoint* find(Ia& ia, DAT_CONN_QUAL qualifier) noexcept;
  /// The EVD for a new one. Needs the same.
  static Evd& ready_to_listen(Ia& ia, DAT_EVD_HANDLE evd_handle);

  void requested(std::unique_ptr<provider::ConnectRequest> request) noexcept final;

  Child& object() const noexcept { return object_; }
  stats::ServicePoint& record() const noexcept { return *record_; }
  DAT_CONN_QUAL qualifier() const noexcept { return qualifier_; }
  /// One of its CRs is going.
  void answered(Cr& cr) noexcept;

 protected:
  /// Qualifier 0 asks for any free one. With `makes_eps`, each CR comes with a new endpoint.
  ServicePoint(Child& object, Evd& evd, DAT_CONN_QUAL qualifier, bool makes_eps);
  ~ServicePoint();

  virtual DAT_HANDLE own_handle() const noexcept = 0;
  virtual void delivered() noexcept {}
  /// Takes no more requests, and frees the port soon.
  void retire() noexcept;
  void free_port() noexcept;

  Use<Evd> evd_;  // Null once it takes no more requests.
  DAT_EVD_HANDLE evd_handle_;
  Ep* reserved_ = nullptr;
  bool makes_eps_;

 private:
  bool has_room() const noexcept;
  void deliver(std::unique_ptr<provider::ConnectRequest> request) noexcept;
  void deliver_waiting() noexcept;
  void pause(bool paused) noexcept;
  void refuse(const char* cause) const noexcept;

  Child& object_;
  base::List<Cr, ServicePoint> unanswered_;
  Sheet::Row<stats::ServicePoint> record_;
  std::list<std::unique_ptr<provider::ConnectRequest>> waiting_;
  progress::Timer timer_;
  provider::Listeners listeners_;
  DAT_CONN_QUAL qualifier_;
};

class Psp final : public Object<Psp, DAT_HANDLE_TYPE_PSP>, public ServicePoint {
 public:
  static constexpr auto kInvalid = DAT_INVALID_HANDLE_PSP;

  Psp(Evd& evd, DAT_CONN_QUAL qualifier, DAT_PSP_FLAGS flags)
      : Object(evd.ia(), &evd.transport()),
        ServicePoint(*this, evd, qualifier, flags == DAT_PSP_PROVIDER_FLAG) {}

  DAT_PSP_PARAM query() const noexcept {
    return {ia().program_handle(), qualifier(), evd_handle_,
            makes_eps_ ? DAT_PSP_PROVIDER_FLAG : DAT_PSP_CONSUMER_FLAG};
  }

 private:
  DAT_HANDLE own_handle() const noexcept override { return handle(); }
};

/// Spent by its one request. DAT destroys it then, yet programs free it: so its handle stays good,
/// and holds on to nothing.
class Rsp final : public Object<Rsp, DAT_HANDLE_TYPE_RSP>, public ServicePoint {
 public:
  static constexpr auto kInvalid = DAT_INVALID_HANDLE_RSP;

  /// With no endpoint, the request comes with a new one.
  Rsp(Evd& evd, DAT_CONN_QUAL qualifier, Ep* ep);
  ~Rsp() override;

  bool blocks_close() const noexcept override { return static_cast<bool>(evd_); }
  void free_port_if_spent() noexcept {
    if (!evd_) free_port();
  }
  DAT_RSP_PARAM query() const noexcept {
    return {ia().program_handle(), qualifier(), evd_handle_, ep_handle_};
  }

 private:
  DAT_HANDLE own_handle() const noexcept override { return handle(); }
  void delivered() noexcept override;

  DAT_EP_HANDLE ep_handle_;
};

}  // namespace udapl
