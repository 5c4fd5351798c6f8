// The SRQ's low watermark and the endpoint's high ones.
#include "test/support/fixtures.hpp"

namespace test {
namespace {

constexpr DAT_COUNT kLow = DAT_SRQ_LOW_WATERMARK_EVENT;
constexpr DAT_COUNT kSoftHigh = DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT;
constexpr DAT_COUNT kNone = DAT_WATERMARK_INFINITE;

TEST_CASE("the low watermark fires once when fewer buffers remain",
          "[WM-1][WM-2][WM-3][WM-9][EVT-7]") {
  SrqFarm farm(2, 16);
  const Evd& async = farm.server_ia.async;
  farm.stock(5);
  must(dat_srq_set_lw(farm.srq, 5));
  must(dat_srq_set_lw(farm.srq, 3));
  CHECK(farm.srq.query().low_watermark == 3);
  farm.deliver(0, 2);
  async.expect_quiet();
  farm.deliver(1);
  async.expect_async(farm.srq, kLow);

  farm.stock(3);
  farm.deliver(0, 4);
  async.expect_quiet();

  farm.stock(2);
  must(dat_srq_set_lw(farm.srq, 3));
  async.expect_empty();
  farm.deliver(1);
  async.expect_async(farm.srq, kLow);
}

TEST_CASE("a low watermark already passed fires during the call", "[WM-2][WM-3][WM-10]") {
  Ia ia;
  const Srq srq = ia.srq(8);
  must(dat_srq_set_lw(srq, DAT_SRQ_LW_DEFAULT));
  ia.async.expect_empty();
  must(dat_srq_set_lw(srq, 1));
  const auto event = ia.async.poll();
  REQUIRE(event);
  CHECK(event->event_number == DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR);
  CHECK(event->event_data.asynch_error_event_data.dat_handle == srq.handle);
  ia.async.expect_empty();
}

TEST_CASE("the low watermark wakes a thread that waits only for it", "[WM-2][SRQ-30]") {
  SrqFarm farm(1, 4);
  farm.stock(2);
  must(dat_srq_set_lw(farm.srq, 2));
  must(dat_srq_resize(farm.srq, 100));
  Task refiller([&] { farm.server_ia.async.expect_async(farm.srq, kLow); });
  refiller.await_sleep();
  farm.clients[0].send({});
  refiller.join();
}

TEST_CASE("a watermark out of range is refused", "[WM-E1][WM-E2]") {
  Ia ia;
  const Srq srq = ia.srq(8);
  check_bad_argument(dat_srq_set_lw(srq, -1), 2);
  check_bad_argument(dat_srq_set_lw(srq, srq.query().max_recv_dtos + 1), 2);
  CHECK(srq.query().low_watermark == DAT_SRQ_LW_DEFAULT);
  const Ep ep = ia.ep({.srq = srq});
  check_bad_argument(dat_ep_set_watermark(ep, -2, kNone), 2);
  check_bad_argument(dat_ep_set_watermark(ep, kNone, -2), 3);
  ia.async.expect_empty();
}

TEST_CASE("the soft high watermark fires once and the connection carries on",
          "[WM-4][WM-5][WM-6][WM-9]") {
  Pair p;
  const Evd& async = p.server_ia.async;
  must(dat_ep_set_watermark(p.server, 2, kNone));
  p.server.receive({});
  p.server.receive({});
  async.expect_empty();
  p.server.receive({});
  async.expect_async(p.server, kSoftHigh);
  p.server.receive({});
  async.expect_empty();

  must(dat_ep_set_watermark(p.server, 4, kNone));
  async.expect_empty();
  must(dat_ep_set_watermark(p.server, 3, kNone));
  async.expect_async(p.server, kSoftHigh);
  expect_working(p.server, p.client);
}

TEST_CASE("an SRQ endpoint passes its soft watermark by taking a buffer", "[WM-5][WM-6]") {
  SrqFarm farm(2, 8);
  farm.stock(4);
  must(dat_ep_set_watermark(farm.servers[1], 0, kNone));
  farm.deliver(0);
  farm.server_ia.async.expect_empty();
  farm.deliver(1, 2);
  farm.server_ia.async.expect_async(farm.servers[1], kSoftHigh);
  farm.server_ia.async.expect_empty();
  CHECK(farm.servers[1].state() == DAT_EP_STATE_CONNECTED);
}

TEST_CASE("the hard high watermark breaks the connection", "[WM-4][WM-5][WM-7][OUT-10]") {
  Strangers p;
  p.server.receive({}, 0);
  p.server.receive({}, 1);
  SECTION("when a post passes it") {
    connect(p.client, p.server);
    must(dat_ep_set_watermark(p.server, kNone, 2));
    p.server.connection.expect_quiet();
    p.server.receive({}, 2);
  }
  SECTION("when it is set too low") {
    connect(p.client, p.server);
    must(dat_ep_set_watermark(p.server, kNone, 1));
  }
  SECTION("on establishment if it was passed before") {
    must(dat_ep_set_watermark(p.server, kNone, 1));
    CHECK(p.server.state() == DAT_EP_STATE_UNCONNECTED);
    connect(p.server, p.client);
  }
  p.server.expect(DAT_CONNECTION_EVENT_BROKEN);
  CHECK(p.server.receives.expect_settled(2) == 0);
  p.client.connection.expect_end();
  p.server_ia.async.expect_empty();
}

TEST_CASE("an SRQ endpoint's hard watermark breaks it alone and loses no buffer",
          "[WM-7][SRQ-19]") {
  SrqFarm farm(2, 8);
  farm.stock(4);
  must(dat_ep_set_watermark(farm.servers[0], kNone, 0));
  farm.clients[0].send({});
  farm.servers[0].expect(DAT_CONNECTION_EVENT_BROKEN);
  CHECK(farm.received.completion().ep_handle == farm.servers[0].handle);
  farm.srq.expect_counts(3, 3);
  farm.deliver(1, 3);
}

TEST_CASE("an SRQ endpoint made from zeroed attributes has no watermarks", "[SRQ-10]") {
  Ia ia;
  const Srq srq = ia.srq(4);
  DAT_EP_ATTR attr = ia.ep_attr();
  attr.max_recv_dtos = attr.srq_soft_hw = 0;
  const Ep client = ia.ep();
  const Ep server = ia.ep({.attr = &attr, .srq = srq});
  connect(client, server);
  srq.receive({});
  client.send({});
  server.receives.success();
  ia.async.expect_empty();
  server.connection.expect_empty();
}

}  // namespace
}  // namespace test
