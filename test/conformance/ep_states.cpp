// The endpoint state table: what each state refuses.
#include "test/support/fixtures.hpp"

namespace test {
namespace {

enum Call : unsigned {
  kConnect = 1,  // Also dup_connect, rsp_create, and accept with this endpoint.
  kDisconnect = 2,
  kReset = 4,
  kFree = 8,
  kModifyZone = 16,
  kModifyDepth = 32,
  kRequest = 64,
  kModify = kModifyZone | kModifyDepth,
};

/// Checks that `ep` is in `state`, refuses the calls in `refused`, and is none the worse.
void check_row(const Ep& ep, DAT_EP_STATE state, DAT_RETURN_SUBTYPE subtype, unsigned refused) {
  REQUIRE(ep.state() == state);
  Ia& ia = *ep.ia;
  const auto check = [&](DAT_RETURN result, Where where = Where()) {
    check_error(result, DAT_INVALID_STATE, subtype, where);
  };
  if (refused & kConnect) {
    const Ep original = ia.ep();
    connect(original, ia.ep());
    must(ia.ep().try_connect(ia.listener().service));
    DAT_RSP_HANDLE rsp = DAT_HANDLE_NULL;
    check(ep.try_accept(ia.listener().requests.expect_request()));
    check(ep.try_connect(ia.listener().service));
    check(dat_ep_dup_connect(ep, original, DAT_TIMEOUT_INFINITE, 0, nullptr, DAT_QOS_BEST_EFFORT));
    check(dat_rsp_create(ia, ia.unused_service().qualifier, ep, ia.listener().requests, &rsp));
  }
  if (refused & kDisconnect) {
    check(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
    check(dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG));
  }
  if (refused & kReset) check(dat_ep_reset(ep));
  if (refused & kFree) check(dat_ep_free(ep));
  if (refused & kRequest) {
    check(ep.try_send({}));
    check(ep.try_write({}, {}));
    check(ep.try_read({}, {}));
    if (ia.limits.max_rmrs > 0) check(ep.try_bind(ia.rmr(), ia.region(8), DAT_MEM_PRIV_ALL_FLAG));
  }

  DAT_EP_PARAM param = ep.query();
  param.pz_handle = ia.pz;
  const DAT_RETURN zone = dat_ep_modify(ep, DAT_EP_FIELD_PZ_HANDLE, &param);
  (refused & kModifyZone) ? check(zone) : must(zone);
  const DAT_RETURN depth = dat_ep_modify(ep, DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, &param);
  (refused & kModifyDepth) ? check(depth) : must(depth);

  must(dat_ep_set_watermark(ep, DAT_WATERMARK_INFINITE, DAT_WATERMARK_INFINITE));
  if (param.recv_evd_handle) ep.receive({});
  CHECK(ep.query().ep_state == state);
}

constexpr unsigned kHeldByProvider = kConnect | kDisconnect | kReset | kFree | kRequest;
constexpr unsigned kInTransition = kConnect | kReset | kModify | kRequest;

TEST_CASE("an unconnected endpoint refuses what its state forbids", "[ST-1][DTO-E1][EP-11]") {
  Ia ia;
  const Ep ep = ia.ep();
  check_row(ep, DAT_EP_STATE_UNCONNECTED, DAT_INVALID_STATE_EP_UNCONNECTED, kDisconnect | kRequest);
  must(dat_ep_reset(ep));
  CHECK(ep.buffers_held() == 1);
  must(dat_ep_free(ep));
}

TEST_CASE("a reserved endpoint refuses what its state forbids", "[ST-2][ST-3][EP-7][EP-9]") {
  Strangers p;
  const Listener rsp = p.server_ia.reserve(p.server);
  check_row(p.server, DAT_EP_STATE_RESERVED, DAT_INVALID_STATE_EP_RESERVED,
            kHeldByProvider | kModifyZone);

  must(p.client.try_connect(rsp.service));
  rsp.requests.expect_request();
  check_row(p.server, DAT_EP_STATE_PASSIVE_CONNECTION_PENDING, DAT_INVALID_STATE_EP_PASSCONNPENDING,
            kHeldByProvider | kModifyZone);
  CHECK(p.server.query().local_port_qual == rsp.service.qualifier);
  CHECK(p.server.query().remote_port_qual != 0);
}

TEST_CASE("a provider's endpoint refuses what its state forbids", "[ST-4][EP-7]") {
  Strangers p;
  const Listener listener = p.server_ia.listen(4, DAT_PSP_PROVIDER_FLAG);
  must(p.client.try_connect(listener.service));
  p.server.handle = query_request(listener.requests.expect_request()).local_ep_handle;
  DAT_EP_PARAM param{.pz_handle = p.server.pz, .connect_evd_handle = p.server.connection};
  must(dat_ep_modify(p.server, DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_CONNECT_EVD_HANDLE, &param));
  check_row(p.server, DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING,
            DAT_INVALID_STATE_EP_TENTCONNPENDING, kHeldByProvider);
}

TEST_CASE("a connecting endpoint refuses what its state forbids", "[ST-5]") {
  Strangers p;
  must(p.client.try_connect(p.server_ia.listener().service));
  check_row(p.client, DAT_EP_STATE_ACTIVE_CONNECTION_PENDING, DAT_INVALID_STATE_EP_ACTCONNPENDING,
            kInTransition);
  must(dat_ep_free(p.client));
}

TEST_CASE("an accepting endpoint refuses what its state forbids", "[ST-6]") {
  RemoteRequest r;
  const Ep& ep = r.ep;
  r.peer.stop();
  must(ep.try_accept(r.request));
  sleep_for(moment());
  if (ep.state() == DAT_EP_STATE_CONNECTED) skip("the device accepts without the peer's help");

  check_row(ep, DAT_EP_STATE_COMPLETION_PENDING, DAT_INVALID_STATE_EP_COMPLPENDING, kInTransition);
  ep.disconnect(GENERATE(DAT_CLOSE_ABRUPT_FLAG, DAT_CLOSE_GRACEFUL_FLAG));
  ep.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
  ep.receives.expect_flushed(0);
}

TEST_CASE("a connected or disconnected endpoint refuses what its state forbids", "[ST-7][ST-9]") {
  Pair p;
  check_row(p.client, DAT_EP_STATE_CONNECTED, DAT_INVALID_STATE_EP_CONNECTED,
            kConnect | kReset | kModify);
  p.client.disconnect();
  p.client.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
  check_row(p.client, DAT_EP_STATE_DISCONNECTED, DAT_INVALID_STATE_EP_DISCONNECTED,
            kConnect | kModify);
  must(dat_ep_reset(p.client));
  CHECK(p.client.state() == DAT_EP_STATE_UNCONNECTED);
}

TEST_CASE("a disconnecting endpoint refuses what its state forbids", "[ST-8][DISC-3][DISC-4]") {
  RemotePair p([](const Ep&, const Channel& parent) { parent.await(); });
  p.ia.require("waits_for_receive");
  p.peer.stop();
  p.ep.clog();
  p.ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  p.ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  check_row(p.ep, DAT_EP_STATE_DISCONNECT_PENDING, DAT_INVALID_STATE_EP_DISCPENDING, kInTransition);
  p.ep.connection.expect_empty();
  must(dat_ep_free(p.ep));
}

}  // namespace
}  // namespace test
