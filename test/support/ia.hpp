// The adapter under test. An Ia owns everything made through it; the other fixtures are views.
#pragma once

#include <dat/udat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "test/support/ep.hpp"

namespace test {

/// $UDAPL_TEST_ADAPTER, or "local".
std::string adapter();

/// The name of a variant of the adapter, such as "moderated". Skips the test if dat.conf lacks it.
std::string adapter_variant(const std::string& variant);

/// What is left null is the IA's own PZ, a new EVD, or Ia::ep_attr with the values below.
struct EpSpec {
  DAT_COUNT depth = 64;
  unsigned receive_flags = DAT_COMPLETION_DEFAULT_FLAG;
  unsigned request_flags = DAT_COMPLETION_DEFAULT_FLAG;
  const DAT_EP_ATTR* attr = nullptr;
  DAT_PZ_HANDLE pz = DAT_HANDLE_NULL;
  Srq srq = {};
  Evd receives = {};
  Evd requests = {};
  Evd connection = {};
};

struct Listener {
  DAT_HANDLE handle;  ///< A PSP or an RSP.
  Evd requests;
  Service service;
};

class Ia {
 public:
  /// `async_evd` is what dat_ia_open finds in its EVD argument.
  explicit Ia(std::string name = adapter(), DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL);
  Ia(const Ia&) = delete;
  Ia& operator=(const Ia&) = delete;
  ~Ia();
  operator DAT_IA_HANDLE() const { return handle; }

  DAT_RETURN close(DAT_CLOSE_FLAGS flags = DAT_CLOSE_ABRUPT_FLAG);

  /// Empty if the adapter has no such attribute.
  std::string_view transport_attribute(std::string_view name) const;
  /// "shm", "iwarp" or "verbs".
  std::string_view device() const { return transport_attribute("device"); }
  /// False if the device disowns that promise in its transport attributes.
  bool promises(std::string_view promise) const { return transport_attribute(promise) != "no"; }
  /// Skips the test unless the device keeps that promise.
  void require(const std::string& promise) const;

  DAT_PZ_HANDLE new_pz() const;
  Evd evd(unsigned flags, DAT_COUNT length = 64, DAT_CNO_HANDLE cno = DAT_HANDLE_NULL) const;
  DAT_CNO_HANDLE cno(DAT_OS_WAIT_PROXY_AGENT agent = {}) const;
  Srq srq(DAT_COUNT depth, DAT_COUNT segments = 1) const;
  /// Skips the test if the device has no RMRs.
  DAT_RMR_HANDLE rmr(DAT_PZ_HANDLE zone = DAT_HANDLE_NULL) const;

  /// Zeroed heap memory that lasts until the IA has closed.
  void* allocate(std::size_t size);
  Region region(std::size_t size, unsigned privileges = DAT_MEM_PRIV_ALL_FLAG,
                DAT_PZ_HANDLE zone = DAT_HANDLE_NULL);
  Region enroll(void* memory, std::size_t size, unsigned privileges = DAT_MEM_PRIV_ALL_FLAG,
                DAT_PZ_HANDLE zone = DAT_HANDLE_NULL, Where where = Where()) const;

  /// Attributes that any device takes, with the largest sizes that this one allows.
  DAT_EP_ATTR ep_attr(DAT_COUNT depth = 64) const;
  Ep ep(EpSpec spec = {}, Where where = Where());

  Service service(DAT_CONN_QUAL qualifier) const;
  Listener listen(DAT_COUNT backlog = 16, DAT_PSP_FLAGS flags = DAT_PSP_CONSUMER_FLAG) const;
  Listener listen(Evd requests, DAT_PSP_FLAGS flags = DAT_PSP_CONSUMER_FLAG) const;
  /// An RSP on an unused qualifier.
  Listener reserve(DAT_EP_HANDLE ep) const;
  /// One listener, made on first use, for tests that do not care which.
  const Listener& listener();
  /// A service on which nothing listens.
  Service unused_service() const;

  DAT_IA_HANDLE handle = DAT_HANDLE_NULL;
  Evd async;
  DAT_PZ_HANDLE pz = DAT_HANDLE_NULL;
  DAT_IA_ATTR limits{};
  DAT_PROVIDER_ATTR provider{};

 private:
  std::optional<Listener> listener_;
  std::vector<void*> memory_;
};

}  // namespace test
