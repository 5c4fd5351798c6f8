// Habits of real DAT programs that go beyond any one rule.
#include <sys/resource.h>

#include <algorithm>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

TEST_CASE("MVAPICH2's endpoint attributes work", "[CL-16][CL-17][DTO-8]") {
  Ia ia;
  DAT_EP_ATTR attr = ia.ep_attr();
  attr.request_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
  attr.max_recv_iov = attr.max_request_iov = std::min(20, ia.limits.max_iov_segments_per_dto);
  attr.max_rdma_read_iov = attr.max_rdma_write_iov = 0;
  attr.srq_soft_hw = GENERATE(1, -12345);  // It is never initialised.
  const Ep client = ia.ep({.attr = &attr});
  const Ep server = ia.ep({.attr = &attr});
  connect(client, server);

  const Region local = client.region(64);
  const Region remote = server.region(64);
  for (int i = 0; i < 4; ++i) server.receive({});
  client.write(local, remote.remote(), 0);
  client.read(local, remote.remote(), 1);
  client.send({}, 2);
  CHECK(client.requests.expect_settled(3) == 3);
  ia.async.expect_empty();
}

TEST_CASE("NetPIPE's deep queues of suppressed sends fit short EVDs", "[CL-17][CL-18]") {
  constexpr DAT_COUNT kDepth = 50'000;
  Ia client_ia;
  Ia server_ia;
  if (client_ia.limits.max_dto_per_ep < kDepth) skip("the device's queues are too short");
  const DAT_EP_ATTR attr{.max_message_size = 8 * kMiB,
                         .max_rdma_size = 8 * kMiB,
                         .max_recv_dtos = kDepth,
                         .max_request_dtos = kDepth,
                         .max_recv_iov = 4,
                         .max_request_iov = 4,
                         .max_rdma_read_in = 4,
                         .max_rdma_read_out = 4};
  const Ep client = client_ia.ep({.attr = &attr, .requests = client_ia.evd(DAT_EVD_DTO_FLAG, 4)});
  const Ep server =
      server_ia.ep({.attr = &attr, .receives = server_ia.evd(DAT_EVD_DTO_FLAG, 1024)});
  connect(client, server);

  const std::size_t count = scaled(kDepth - 1, 2000);
  const Region inbox = server.region(8);
  const Region outbox = client.region(8);
  for (Cookie i = 0; i <= count; ++i) server.receive(inbox, i);
  for (Cookie i = 0; i < count; ++i) {
    client.send(outbox, i, DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_UNSIGNALLED_FLAG);
  }
  client.send(outbox, count);
  CHECK(server.receives.expect_settled(count + 1) == count + 1);
  client.requests.expect_done(count);
  client_ia.async.expect_empty();
}

TEST_CASE("Open MPI's refused teardown changes nothing", "[CL-25]") {
  Pair p;
  const Region region = p.server.region(8);
  check_error(dat_evd_free(p.server.receives), DAT_INVALID_STATE);
  check_error(dat_evd_free(p.server_ia.listener().requests), DAT_INVALID_STATE);
  check_error(dat_pz_free(p.server_ia.pz), DAT_INVALID_STATE);
  check_error(p.server_ia.close(DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE);
  must(dat_lmr_free(region.lmr));
  expect_working(p.client, p.server);
  connect(p.client_ia.ep(), p.server_ia.ep());
}

TEST_CASE("the listed adapters open and a short list is cut off", "[CL-9]") {
  DAT_PROVIDER_INFO info{};
  DAT_PROVIDER_INFO* list[] = {&info};
  DAT_COUNT count = 0;
  must(dat_registry_list_providers(1, &count, list));
  REQUIRE(count == 1);
  const Pair p({}, {}, info.ia_name);
  expect_working(p.client, p.server);
}

/// Starts `count` connections at once, and returns how many were established.
std::size_t connect_all(Ia& client_ia, Ia& server_ia, std::size_t count) {
  const Listener listener = server_ia.listen(count);
  const Evd outcomes = client_ia.evd(DAT_EVD_CONNECTION_FLAG, count);
  const Evd server_events = server_ia.evd(DAT_EVD_DEFAULT_FLAG, 2 * count);
  const Evd completions = client_ia.evd(DAT_EVD_DTO_FLAG);
  std::size_t pending = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Ep ep = client_ia.ep(
        {.depth = 1, .receives = completions, .requests = completions, .connection = outcomes});
    const DAT_RETURN result = ep.try_connect(listener.service, {}, deadline() / 2);
    if (result == DAT_SUCCESS) ++pending;
    if (result != DAT_SUCCESS) check_error(result, DAT_INSUFFICIENT_RESOURCES);
  }

  const EpSpec passive{.depth = 1,
                       .receives = server_events,
                       .requests = server_events,
                       .connection = server_events};
  std::size_t established = 0;
  eventually([&] {
    while (const auto event = listener.requests.poll()) {
      must(server_ia.ep(passive).try_accept(event->event_data.cr_arrival_event_data.cr_handle));
    }
    for (; const auto event = outcomes.poll(); --pending) {
      established += event->event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
    }
    return pending == 0;
  });
  return established;
}

TEST_CASE("hundreds of connections at once fit the default descriptor limit", "[CL-28]") {
  Child([](const Channel&) {
    const rlimit usual{1024, 1024};
    REQUIRE(setrlimit(RLIMIT_NOFILE, &usual) == 0);
    Strangers p;
    const std::size_t count = scaled(400, 20);
    CHECK(connect_all(p.client_ia, p.server_ia, count) == count);
  }).join();
}

}  // namespace
}  // namespace test
