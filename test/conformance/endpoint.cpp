// Creating, querying and modifying endpoints.
#include "test/support/fixtures.hpp"

namespace test {
namespace {

using Tweak = void (*)(DAT_EP_ATTR&, const DAT_IA_ATTR&);

/// Each makes good attributes bad.
constexpr Tweak kSpoilers[] = {
    [](auto& a, auto&) { a.service_type = static_cast<DAT_SERVICE_TYPE>(7); },
    [](auto& a, auto&) { a.qos = static_cast<DAT_QOS>(0x4000); },
    [](auto& a, auto& most) { a.max_message_size = most.max_message_size + 1; },
    [](auto& a, auto& most) { a.max_rdma_size = most.max_rdma_size + 1; },
    [](auto& a, auto& most) { a.max_recv_dtos = most.max_dto_per_ep + 1; },
    [](auto& a, auto& most) { a.max_request_dtos = most.max_dto_per_ep + 1; },
    [](auto& a, auto& most) { a.max_recv_iov = most.max_iov_segments_per_dto + 1; },
    [](auto& a, auto& most) { a.max_request_iov = most.max_iov_segments_per_dto + 1; },
    [](auto& a, auto& most) { a.max_rdma_read_in = most.max_rdma_read_per_ep_in + 1; },
    [](auto& a, auto& most) { a.max_rdma_read_out = most.max_rdma_read_per_ep_out + 1; },
    [](auto& a, auto&) { a.max_recv_dtos = 0; },
    [](auto& a, auto&) { a.max_request_dtos = 0; },
    [](auto& a, auto&) { a.max_request_dtos = -1; },
    [](auto& a, auto&) { a.max_recv_iov = 0; },
    [](auto& a, auto&) { a.max_request_iov = 0; },
    [](auto& a, auto&) { a.max_rdma_read_out = -1; },
    [](auto& a, auto&) { a.recv_completion_flags = DAT_COMPLETION_SUPPRESS_FLAG; },
};

/// Another endpoint on the EVDs of `like`.
DAT_RETURN create(const Ep& like, const DAT_EP_ATTR* attr, DAT_EP_HANDLE* made = nullptr) {
  DAT_EP_HANDLE unwanted = DAT_HANDLE_NULL;
  return dat_ep_create(*like.ia, like.pz, like.receives, like.requests, like.connection, attr,
                       made ? made : &unwanted);
}

void check_equal(const DAT_EP_ATTR& got, const DAT_EP_ATTR& asked) {
  CHECK(got.max_request_dtos >= asked.max_request_dtos);
  CHECK(got.max_request_iov >= asked.max_request_iov);
  CHECK(got.max_recv_dtos == asked.max_recv_dtos);
  CHECK(got.max_recv_iov == asked.max_recv_iov);
  CHECK(got.max_message_size == asked.max_message_size);
  CHECK(got.max_rdma_size == asked.max_rdma_size);
  CHECK(got.max_rdma_read_in == asked.max_rdma_read_in);
  CHECK(got.max_rdma_read_out == asked.max_rdma_read_out);
  CHECK(got.recv_completion_flags == asked.recv_completion_flags);
  CHECK(got.request_completion_flags == asked.request_completion_flags);
}

TEST_CASE("a new endpoint is unconnected and reports what it was made of", "[EP-1]") {
  Ia ia;
  const Ep ep = ia.ep();
  const DAT_EP_PARAM param = ep.query();
  CHECK(param.ep_state == DAT_EP_STATE_UNCONNECTED);
  CHECK(param.ia_handle == ia.handle);
  CHECK(param.pz_handle == ia.pz);
  CHECK(param.recv_evd_handle == ep.receives.handle);
  CHECK(param.request_evd_handle == ep.requests.handle);
  CHECK(param.connect_evd_handle == ep.connection.handle);
}

TEST_CASE("attributes stay as they were asked for through a connection", "[EP-4][CONN-4]") {
  Ia ia;
  DAT_EP_ATTR attr = ia.ep_attr(11);
  attr.max_recv_dtos = 7;
  attr.max_recv_iov = 3;
  attr.max_message_size = 12345;
  attr.max_rdma_size = 54321;
  attr.max_rdma_read_in = 4;
  attr.max_rdma_read_out = 2;
  attr.request_completion_flags = DAT_COMPLETION_EVD_THRESHOLD_FLAG;
  const Ep ep = ia.ep({.attr = &attr});
  check_equal(ep.query().ep_attr, attr);
  connect(ep, ia.ep());
  check_equal(ep.query().ep_attr, attr);
}

TEST_CASE("default attributes are usable and are accepted back", "[EP-3][CL-16]") {
  Strangers p;
  must(create(p.client, nullptr, &p.client.handle));
  const DAT_EP_ATTR defaults = p.client.query().ep_attr;
  CHECK(defaults.max_recv_dtos >= 16);
  CHECK(defaults.max_request_dtos >= 16);
  CHECK(defaults.max_recv_iov >= 4);
  CHECK(defaults.max_request_iov >= 4);
  CHECK(defaults.max_rdma_read_in >= 4);
  CHECK(defaults.max_rdma_read_out >= 4);
  CHECK(defaults.max_message_size >= 1024 * kMiB);
  CHECK(defaults.max_rdma_size >= 1024 * kMiB);
  CHECK(defaults.qos == DAT_QOS_BEST_EFFORT);
  check_error(p.client.receives.try_wait(0, 2), DAT_TIMEOUT_EXPIRED);

  must(create(p.server, &defaults, &p.server.handle));
  connect(p.client, p.server);
  expect_working(p.client, p.server);
}

TEST_CASE("an endpoint takes all of the IA's maxima at once", "[CL-16][IA-11][DTO-8]") {
  Ia ia;
  DAT_EP_ATTR attr = ia.ep_attr(ia.limits.max_dto_per_ep);
  attr.max_recv_iov = attr.max_request_iov = ia.limits.max_iov_segments_per_dto;
  attr.max_rdma_read_in = ia.limits.max_rdma_read_per_ep_in;
  attr.max_rdma_read_out = ia.limits.max_rdma_read_per_ep_out;
  const Ep client = ia.ep({.attr = &attr});
  const Ep server = ia.ep({.attr = &attr});
  connect(client, server);
  expect_working(client, server);
}

TEST_CASE("bad attributes are refused by create and by modify", "[EP-E2][EP-E4][EP-5][EP-7]") {
  Ia ia;
  const Ep ep = ia.ep();
  const DAT_EP_PARAM before = ep.query();
  for (const Tweak& spoil : kSpoilers) {
    const auto spoiler = &spoil - kSpoilers;
    CAPTURE(spoiler);
    DAT_EP_PARAM param = before;
    param.ep_attr.max_rdma_size = 99;
    spoil(param.ep_attr, ia.limits);
    check_bad_argument(create(ep, &param.ep_attr), 6);
    check_bad_argument(dat_ep_modify(ep, DAT_EP_FIELD_EP_ATTR_ALL, &param), 3);
  }
  check_equal(ep.query().ep_attr, before.ep_attr);
  check_bad_argument(dat_ep_create(ia, ia.pz, nullptr, nullptr, nullptr, nullptr, nullptr), 7);
}

TEST_CASE("unknown request flags are tolerated", "[EP-5]") {
  Pair p({.request_flags = DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_SOLICITED_WAIT_FLAG});
  expect_working(p.client, p.server);
}

TEST_CASE("each of an endpoint's EVDs must take its kind of event", "[EP-E1][EP-1]") {
  Ia ia;
  const Ep good = ia.ep({.requests = ia.evd(DAT_EVD_DTO_FLAG)});
  for (const Evd bad : {ia.evd(DAT_EVD_SOFTWARE_FLAG | DAT_EVD_CR_FLAG), Evd{ia.pz}}) {
    const auto with = [&](Evd Ep::*role) {
      Ep like = good;
      like.*role = bad;
      return create(like, nullptr);
    };
    check_error(with(&Ep::receives), DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_RECV);
    check_error(with(&Ep::requests), DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_REQUEST);
    check_error(with(&Ep::connection), DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CONN);
  }
}

TEST_CASE("an endpoint without a DTO EVD works and reports nothing", "[EP-2]") {
  Strangers p;
  p.client.requests = {};
  p.server.receives = {};
  must(create(p.client, nullptr, &p.client.handle));
  must(create(p.server, nullptr, &p.server.handle));
  connect(p.client, p.server);

  const Region inbox = p.server.region(8);
  p.server.receive(inbox);
  p.client.send(p.client.region(8).fill(1));
  eventually([&] { return inbox.holds(1); });
  // It would find any completion that had strayed to the other two EVDs.
  expect_working(p.server, p.client);
}

TEST_CASE("solicited-wait streams share an EVD with no other kind", "[EP-6][EP-E2]") {
  Ia ia;
  const Ep solicited = ia.ep({.receive_flags = DAT_COMPLETION_SOLICITED_WAIT_FLAG});
  const Ep plain = ia.ep();
  const DAT_EP_ATTR solicited_attr = solicited.query().ep_attr;
  must(create(solicited, &solicited_attr));
  check_bad_argument(create(solicited, nullptr), 6);
  check_bad_argument(create(plain, &solicited_attr), 6);

  Ep both_ways = solicited;
  both_ways.requests = solicited.receives;
  check_bad_argument(create(both_ways, &solicited_attr), 6);
}

TEST_CASE("a modify changes only the masked fields", "[EP-7]") {
  Strangers p({}, {.depth = 2});
  const DAT_EP_PARAM before = p.server.query();
  const Evd old_receives = p.server.receives;
  p.server.receives = p.server_ia.evd(DAT_EVD_DTO_FLAG);
  p.server.receive({}, 0);
  DAT_EP_PARAM param{.recv_evd_handle = p.server.receives, .ep_attr = {.max_recv_dtos = 9}};
  must(dat_ep_modify(p.server, DAT_EP_FIELD_RECV_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS,
                     &param));

  DAT_EP_ATTR wanted = before.ep_attr;
  wanted.max_recv_dtos = 9;
  check_equal(p.server.query().ep_attr, wanted);
  CHECK(p.server.query().request_evd_handle == before.request_evd_handle);
  must(dat_evd_free(old_receives));

  for (Cookie i = 1; i < 9; ++i) p.server.receive({}, i);
  connect(p.client, p.server);
  for (Cookie i = 0; i < 9; ++i) p.client.send({});
  CHECK(p.server.receives.expect_settled(9) == 9);
}

TEST_CASE("a modify of what cannot change is refused", "[EP-7][EP-E4]") {
  Ia ia;
  const Ep ep = ia.ep();
  DAT_EP_PARAM param = ep.query();
  for (const DAT_EP_PARAM_MASK mask :
       {DAT_EP_FIELD_IA_HANDLE, DAT_EP_FIELD_EP_STATE, DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR,
        DAT_EP_FIELD_LOCAL_PORT_QUAL, DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR,
        DAT_EP_FIELD_REMOTE_PORT_QUAL, DAT_EP_FIELD_SRQ_HANDLE, DAT_EP_FIELD_ALL + 1}) {
    check_bad_argument(dat_ep_modify(ep, mask, &param), 2);
  }
  check_bad_argument(dat_ep_modify(ep, DAT_EP_FIELD_PZ_HANDLE, nullptr), 3);

  param.pz_handle = ia.new_pz();
  param.connect_evd_handle = ep.receives;
  check_bad_argument(
      dat_ep_modify(ep, DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_CONNECT_EVD_HANDLE, &param), 3);
  CHECK(ep.query().pz_handle == ia.pz);
  must(dat_pz_free(param.pz_handle));
  check_bad_argument(dat_ep_modify(ep, DAT_EP_FIELD_PZ_HANDLE, &param), 3);
}

TEST_CASE("posted receives pin the receive mode and the queue's depth", "[EP-8]") {
  Ia ia;
  const Ep ep = ia.ep();
  DAT_EP_PARAM param = ep.query();
  param.ep_attr.recv_completion_flags = DAT_COMPLETION_SOLICITED_WAIT_FLAG;
  must(dat_ep_modify(ep, DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS, &param));
  ep.receive({});
  ep.receive({});
  param.ep_attr.recv_completion_flags = DAT_COMPLETION_DEFAULT_FLAG;
  param.ep_attr.max_recv_dtos = 1;
  check_error(dat_ep_modify(ep, DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS, &param),
              DAT_INVALID_STATE);
  check_bad_argument(dat_ep_modify(ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &param), 3);
  CHECK(ep.buffers_held() == 2);
}

TEST_CASE("a receive left outside the endpoint's new zone fails", "[EP-8][DTO-S3]") {
  Strangers p;
  const Region inbox = p.server.region(8);
  p.server.receive(inbox, 1);
  const DAT_EP_PARAM param{.pz_handle = p.server_ia.new_pz()};
  must(dat_ep_modify(p.server, DAT_EP_FIELD_PZ_HANDLE, &param));
  connect(p.client, p.server);
  p.client.send(p.client.region(8).fill(1));
  p.server.receives.expect_status(1, DAT_DTO_ERR_LOCAL_PROTECTION);
  CHECK(inbox.blank());
}

TEST_CASE("an endpoint's status tells which queues are idle", "[EP-10]") {
  Pair p;
  const auto idle = [&] {
    DAT_BOOLEAN receives = DAT_FALSE;
    DAT_BOOLEAN requests = DAT_FALSE;
    must(dat_ep_get_status(p.client, nullptr, &receives, &requests));
    return std::string(receives ? "receives " : "") + (requests ? "requests" : "");
  };
  CHECK(idle() == "receives requests");
  p.client.receive({});
  CHECK(idle() == "requests");
  p.server.send({});
  p.client.receives.expect_done(0);
  p.server.requests.expect_done(0);
  expect_working(p.client, p.server);
  CHECK(idle() == "receives requests");

  if (!p.server_ia.promises("waits_for_receive")) return;
  p.client.clog();
  CHECK(idle() == "receives ");
}

TEST_CASE("a freed endpoint lets go of its zone and EVDs at once", "[EP-12][EVD-9][EVD-E5][PZ-2]") {
  Ia ia;
  const Ep ep = ia.ep({.pz = ia.new_pz()});
  connect(ep, ia.ep());
  ep.receive({});
  for (const Evd& evd : {ep.receives, ep.requests, ep.connection}) {
    check_error(dat_evd_free(evd), DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_IN_USE);
  }
  check_error(dat_pz_free(ep.pz), DAT_INVALID_STATE, DAT_INVALID_STATE_PZ_IN_USE);

  must(dat_ep_free(ep));
  for (const Evd& evd : {ep.receives, ep.requests, ep.connection}) must(dat_evd_free(evd));
  must(dat_pz_free(ep.pz));
}

TEST_CASE("a size limit of zero means the IA's and an RDMA segment limit counts",
          "[CL-16][DTO-8]") {
  Ia ia;
  DAT_EP_ATTR attr = ia.ep_attr();
  attr.max_message_size = attr.max_rdma_size = 0;
  attr.max_request_iov = 1;
  attr.max_rdma_write_iov = 2;
  const Ep client = ia.ep({.attr = &attr});
  const Ep server = ia.ep();
  connect(client, server);
  expect_working(client, server);

  const Region half = client.region(kMiB);
  const DAT_RMR_TRIPLET remote = server.region(3 * kMiB).remote();
  check_bad_argument(client.try_write({half, half, half}, remote), 2);
  client.write({half, half}, remote);
  client.requests.expect_done(0, 2 * kMiB);
}

TEST_CASE("another adapter's connect EVD is accepted until the connect", "[EP-E1][CONN-E5]") {
  Strangers p;
  const Ep ep = p.client_ia.ep({.connection = p.server.connection});
  check_error(ep.try_connect(p.server_ia.listener().service), DAT_INVALID_HANDLE,
              DAT_INVALID_HANDLE_EVD_CONN);
}

}  // namespace
}  // namespace test
