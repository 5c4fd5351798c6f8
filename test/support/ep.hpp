// Endpoints and shared receive queues. A try_ call returns DAT's answer; the others throw.
#pragma once

#include <dat/udat.h>
#include <netinet/in.h>

#include <string_view>

#include "test/support/evd.hpp"
#include "test/support/region.hpp"

namespace test {

class Ia;

/// Where a service point listens. Can be sent to another process.
struct Service {
  sockaddr_in6 address;  // Large enough for either family.
  DAT_CONN_QUAL qualifier;

  DAT_IA_ADDRESS_PTR ia_address() { return reinterpret_cast<DAT_IA_ADDRESS_PTR>(&address); }
};

DAT_CR_PARAM query_request(DAT_CR_HANDLE request, Where where = Where());

struct Ep {
  Ia* ia = nullptr;
  DAT_EP_HANDLE handle = DAT_HANDLE_NULL;
  DAT_PZ_HANDLE pz = DAT_HANDLE_NULL;
  Evd receives;
  Evd requests;
  Evd connection;
  operator DAT_EP_HANDLE() const { return handle; }

  /// Fresh memory that this endpoint can use.
  Region region(std::size_t size, unsigned privileges = DAT_MEM_PRIV_ALL_FLAG) const;

  DAT_RETURN try_receive(Iov iov, Cookie cookie = 0, unsigned flags = 0) const;
  DAT_RETURN try_send(Iov iov, Cookie cookie = 0, unsigned flags = 0) const;
  DAT_RETURN try_write(Iov iov, DAT_RMR_TRIPLET to, Cookie cookie = 0, unsigned flags = 0) const;
  DAT_RETURN try_read(Iov iov, DAT_RMR_TRIPLET from, Cookie cookie = 0, unsigned flags = 0) const;
  DAT_RETURN try_bind(DAT_RMR_HANDLE rmr, const Region& window, unsigned privileges,
                      Cookie cookie = 0, unsigned flags = 0, DAT_RMR_CONTEXT* key = nullptr) const;
  DAT_RETURN try_connect(Service service, std::string_view private_data = {},
                         DAT_TIMEOUT timeout = DAT_TIMEOUT_INFINITE) const;
  DAT_RETURN try_accept(DAT_CR_HANDLE request, std::string_view private_data = {}) const;

  void receive(Iov iov, Cookie cookie = 0, unsigned flags = 0, Where where = Where()) const;
  void send(Iov iov, Cookie cookie = 0, unsigned flags = 0, Where where = Where()) const;
  void write(Iov iov, DAT_RMR_TRIPLET to, Cookie cookie = 0, unsigned flags = 0,
             Where where = Where()) const;
  void read(Iov iov, DAT_RMR_TRIPLET from, Cookie cookie = 0, unsigned flags = 0,
            Where where = Where()) const;
  /// Posts a bind, and returns `window` under its new key.
  Region bind(DAT_RMR_HANDLE rmr, Region window, unsigned privileges = DAT_MEM_PRIV_ALL_FLAG,
              Cookie cookie = 0, unsigned flags = 0, Where where = Where()) const;
  void disconnect(DAT_CLOSE_FLAGS flags = DAT_CLOSE_ABRUPT_FLAG, Where where = Where()) const;

  /// Sends more than any device buffers, with cookies from 0, and returns how many messages.
  /// While the peer posts no receive, some stay outstanding.
  std::size_t clog(Where where = Where()) const;
  static constexpr std::size_t kClogSize = 4 * kMiB;

  /// The next connection event, which must have that number and name this endpoint.
  DAT_CONNECTION_EVENT_DATA expect(DAT_EVENT_NUMBER number, Where where = Where()) const;
  DAT_EP_STATE state(Where where = Where()) const;
  DAT_EP_PARAM query(Where where = Where()) const;
  /// The nbufs_allocated of dat_ep_recv_query.
  DAT_COUNT buffers_held(Where where = Where()) const;
};

struct Srq {
  DAT_SRQ_HANDLE handle = DAT_HANDLE_NULL;
  operator DAT_SRQ_HANDLE() const { return handle; }

  DAT_RETURN try_receive(Iov iov, Cookie cookie = 0) const;
  void receive(Iov iov, Cookie cookie = 0, Where where = Where()) const;
  DAT_SRQ_PARAM query(Where where = Where()) const;
  void expect_counts(DAT_COUNT available, DAT_COUNT outstanding, Where where = Where()) const;
};

}  // namespace test
