// Service points, and the choice of their qualifiers.
#pragma once

#include <mutex>
#include <span>
#include <string>

#include "dapltest/evd.hpp"

namespace dapltest {

class Listener {
 public:
  /// With `reserved` it listens through an RSP for that endpoint, which must outlive it.
  Listener(const Context& context, DAT_COUNT backlog, DAT_EP_HANDLE reserved = DAT_HANDLE_NULL);
  ~Listener() { stop(); }

  /// False if the qualifier is taken.
  bool try_listen(DAT_CONN_QUAL qualifier);
  DAT_CONN_QUAL listen_anywhere();

  /// Stops listening, and rejects the requests that nobody has taken.
  void stop() noexcept;

  CrHandle next_request();
  DAT_EVD_HANDLE evd() const noexcept { return requests_.handle(); }

 private:
  DAT_IA_HANDLE ia_;
  DAT_EP_HANDLE reserved_;
  Evd requests_;
  PspHandle psp_;
  RspHandle rsp_;
};

CrHandle request_of(const DAT_EVENT& event);
std::string private_data_of(DAT_CR_HANDLE request);

/// Hands out runs of qualifiers above the control qualifier, stepping over any that are taken.
class QualifierPool {
 public:
  explicit QualifierPool(DAT_CONN_QUAL control) noexcept : lowest_(control + 1), next_(lowest_) {}

  /// Starts the listeners on consecutive qualifiers, and returns the first.
  DAT_CONN_QUAL listen(std::span<Listener* const> listeners);

 private:
  const DAT_CONN_QUAL lowest_;
  std::mutex mutex_;
  DAT_CONN_QUAL next_;
};

}  // namespace dapltest
