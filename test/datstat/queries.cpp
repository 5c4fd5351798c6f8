// What <dat/udapl.h> lets a program ask, under both versions of DAT.
#include <dat/udapl.h>
#include <unistd.h>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

std::string attribute(const Ep& ep, std::string_view name) {
  const DAT_EP_ATTR all = ep.query().ep_attr;
  for (DAT_COUNT i = 0; i < all.ep_transport_specific_count; ++i) {
    if (all.ep_transport_specific[i].name == name) return all.ep_transport_specific[i].value;
  }
  return "";
}

std::string cause_of_end(const Ep& ep) {
  ep.connection.expect_end();
  return attribute(ep, UDAPL_EP_ATTR_END_CAUSE);
}

TEST_CASE("an endpoint names its path and the cause of its end, until it is reset") {
  const Pair p;
  const std::string_view device = p.client_ia.device();
  for (const Ep& ep : {p.client, p.server}) {
    CHECK(attribute(ep, UDAPL_EP_ATTR_PATH) == (device == "iwarp" ? "tcp" : device));
    CHECK(attribute(ep, UDAPL_EP_ATTR_PATH_REASON).empty() == (device == "shm"));
    CHECK(attribute(ep, UDAPL_EP_ATTR_END_CAUSE).empty());
  }
  p.client.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  CHECK(cause_of_end(p.client) == "this side disconnected");
  CHECK(cause_of_end(p.server) == "the peer disconnected");
  must(dat_ep_reset(p.client));
  CHECK(attribute(p.client, UDAPL_EP_ATTR_PATH).empty());
  CHECK(attribute(p.client, UDAPL_EP_ATTR_END_CAUSE).empty());
}

TEST_CASE("a connect that finds no listener says so, and blames no setting") {
  Ia ia(adapter_variant("impatient"));
  const Ep ep = ia.ep();
  must(ep.try_connect(ia.unused_service()));
  ep.expect(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  CHECK(attribute(ep, UDAPL_EP_ATTR_END_CAUSE) == "nothing listens there");
  CHECK(attribute(ep, UDAPL_EP_ATTR_PATH_REASON).empty());
}

TEST_CASE("both ends name a refused RDMA as the cause") {
  const Pair p;
  p.client_ia.require("reports_remote_access");
  p.client.write(p.client.region(8), p.server.region(8).part(4, 8).remote());
  CHECK(cause_of_end(p.client) == "the peer refused an RDMA for its key, range or rights");
  if (p.server_ia.device() == "verbs") return;  // Each driver has its own words.
  CHECK(cause_of_end(p.server) == "the peer's RDMA had a wrong key, range or right");
}

TEST_CASE("a peer's death is named as the cause") {
  if (Ia().device() == "verbs") skip("the kernel disconnects for a process that has died");
  RemotePair p([](const Ep&, const Channel& parent) { parent.await(); });
  p.peer.stop();
  p.ep.send({});  // Unread, it makes TCP's close a reset.
  p.ep.requests.success();
  p.peer.kill();
  CHECK(cause_of_end(p.ep).find("the peer's process ended") != std::string::npos);
}

TEST_CASE("a server learns a local caller's user and process before it accepts") {
  const RemoteRequest r;
  UDAPL_CALLER caller{};
  check_bad_argument(udapl_cr_query_caller(r.request, nullptr), 2);
  check_error(udapl_cr_query_caller(r.ep, &caller), DAT_INVALID_HANDLE);
  const DAT_RETURN result = udapl_cr_query_caller(r.request, &caller);
  if (r.ia.device() == "verbs") return check_error(result, DAT_MODEL_NOT_SUPPORTED);
  must(result);
  CHECK(caller.uid == geteuid());
  CHECK(caller.pid == r.peer.pid());
}

TEST_CASE("a caller that is another user is named, and told why it gets TCP") {
  constexpr uid_t kOther = 60001;
  const std::string device(Ia().device());
  if (device == "verbs") skip("a verbs device does not tell who calls");
  Child peer([&](const Channel& parent) {
    Ia ia;
    const Ep ep = ia.ep();
    parent.put(geteuid() == 0 && setuid(kOther) == 0);
    connect_over(parent, ep);
    CHECK(attribute(ep, UDAPL_EP_ATTR_PATH) == "tcp");
    if (device != "shm") return;
    CHECK(attribute(ep, UDAPL_EP_ATTR_PATH_REASON).find("user") != std::string::npos);
  });
  if (!peer.get<bool>()) skip("only root can be another user");
  Ia ia;
  peer.put(ia.listener().service);
  const DAT_CR_HANDLE request = ia.listener().requests.expect_request();
  UDAPL_CALLER caller{};
  must(udapl_cr_query_caller(request, &caller));
  CHECK(caller.uid == kOther);
  // In a container, root may lack the right to look at another user's descriptors.
  CHECK((caller.pid == peer.pid() || caller.pid == 0));
  must(ia.ep().try_accept(request));
  CHECK_NOTHROW(peer.join());
}

TEST_CASE("a caller on TCP that has gone is not taken for root") {
  if (Ia().device() != "iwarp") skip("the device is not iwarp");
  RemoteRequest r;
  r.peer.kill();
  UDAPL_CALLER caller{};
  check_error(udapl_cr_query_caller(r.request, &caller), DAT_MODEL_NOT_SUPPORTED);
}

}  // namespace
}  // namespace test
