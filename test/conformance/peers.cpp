// Peers that are killed or stopped.
#include <unistd.h>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

/// Offers a megabyte for RDMA, then makes no call until told to end.
void idle_target(const Ep& ep, const Channel& parent) {
  parent.put(ep.region(kMiB).fill(1).remote());
  parent.await();
}

TEST_CASE("a killed peer breaks the connection and flushes what was posted", "[OUT-11][FLUSH-1]") {
  RemotePair p(idle_target);
  p.peer.get<DAT_RMR_TRIPLET>();
  for (Cookie i = 0; i < 4; ++i) p.ep.receive({}, i);
  const std::size_t sends = p.ia.promises("waits_for_receive") ? p.ep.clog() : 0;
  Task waiter([&] {
    if (p.ia.device() != "shm") return p.ep.connection.expect_end();
    p.ep.expect(DAT_CONNECTION_EVENT_BROKEN);
  });
  waiter.await_sleep();
  p.peer.kill();
  waiter.join();

  CHECK(p.ep.state() == DAT_EP_STATE_DISCONNECTED);
  CHECK(p.ep.receives.expect_settled(4) == 0);
  p.ep.requests.expect_settled(sends);
  p.ep.connection.expect_quiet();
}

TEST_CASE("a program that only polls learns of a killed peer", "[OUT-11]") {
  RemotePair p(idle_target);
  p.ep.receive({}, 1);
  p.peer.kill();
  CHECK(p.ep.receives.spin().event_data.dto_completion_event_data.status == DAT_DTO_ERR_FLUSHED);
}

TEST_CASE("RDMA to a dead peer fails and raises no signal", "[OUT-11]") {
  const bool writing = GENERATE(true, false);
  RemotePair p(idle_target);
  const auto remote = p.peer.get<DAT_RMR_TRIPLET>();
  const Region local = p.ep.region(kMiB);
  p.peer.kill();
  for (Cookie i = 0; i < 16; ++i) {
    must(writing ? p.ep.try_write(local, remote, i) : p.ep.try_read(local, remote, i));
  }
  const std::size_t successes = p.ep.requests.expect_settled(16);
  CHECK((successes == 0 || !p.ia.promises("reports_remote_access")));
  p.ep.connection.expect_end();
}

TEST_CASE("a peer killed in mid-stream leaves only whole messages", "[OUT-11][FLUSH-2]") {
  constexpr std::size_t kCount = 24;
  constexpr std::size_t kSize = kMiB + 1;
  RemotePair p([&](const Ep& ep, const Channel& parent) {
    const Region message = ep.region(kSize).fill(1);
    parent.await();
    for (Cookie i = 0; i < kCount; ++i) ep.send(message, i);
    parent.await();
  });
  const Region inbox = p.ep.region(kCount * kSize);
  for (Cookie i = 0; i < kCount; ++i) p.ep.receive(inbox.slot(i, kSize), i);
  p.peer.signal();
  eventually([&] { return inbox.peek(kSize) != 0; });
  p.peer.kill();

  const std::size_t whole = p.ep.receives.expect_settled(kCount);
  for (std::size_t i = 0; i < whole; ++i) CHECK(inbox.slot(i, kSize).holds(1));
  p.ep.connection.expect_end();
}

TEST_CASE("a peer that replaces its program is gone", "[OUT-11]") {
  RemotePair p([](const Ep&, const Channel&) { execlp("sleep", "sleep", "600", nullptr); });
  p.ep.connection.expect_end();
}

TEST_CASE("one peer's death harms no other connection", "[OUT-11]") {
  RemotePair p(idle_target);
  Ia other_ia;
  const Ep near = p.ia.ep();
  const Ep far = other_ia.ep();
  connect(near, far);
  p.peer.kill();
  p.ep.connection.expect_end();
  expect_working(near, far);

  must(dat_ep_reset(p.ep));
  const Ep replacement = other_ia.ep();
  connect(p.ep, replacement);
  expect_working(p.ep, replacement);
}

TEST_CASE("a listener's death ends the connect that waits on it", "[OUT-3]") {
  Child server([](const Channel& parent) {
    Ia ia;
    parent.put(ia.listener().service);
    ia.listener().requests.expect_request();
    parent.signal();
    parent.await();
  });
  Ia ia;
  const Ep ep = ia.ep();
  must(ep.try_connect(server.get<Service>()));
  server.await();
  server.kill();
  const DAT_EVENT_NUMBER outcome = ep.connection.next().event_number;
  // The kernel rejects a dead process's rdma_cm requests just as the process would have.
  CHECK((outcome == DAT_CONNECTION_EVENT_NON_PEER_REJECTED ||
         (ia.device() == "verbs" && outcome == DAT_CONNECTION_EVENT_PEER_REJECTED)));
}

TEST_CASE("accepting a dead process's request fails", "[OUT-6]") {
  RemoteRequest r;
  r.peer.kill();
  sleep_for(moment());
  must(r.ep.try_accept(r.request));
  r.ep.expect(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
}

TEST_CASE("leaving needs no help from a stopped peer", "[DISC-2][EP-12][IA-6]") {
  RemotePair p([](const Ep& ep, const Channel&) { ep.connection.expect_end(); });
  p.ia.require("waits_for_receive");
  p.peer.stop();
  p.ep.receive({}, 1);
  const std::size_t count = p.ep.clog();

  SECTION("by an abrupt disconnect") {
    if (GENERATE(false, true)) p.ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
    p.ep.disconnect();
    p.ep.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
    p.ep.receives.expect_flushed(1);
    CHECK(p.ep.requests.expect_settled(count) < count);
  }
  SECTION("by freeing the endpoint") { must(dat_ep_free(p.ep)); }
  SECTION("by closing the adapter") { must(p.ia.close()); }
  p.peer.resume();
  p.peer.join();
}

TEST_CASE("a peer that was stopped for a while loses nothing", "[CL-6][ORD-1]") {
  constexpr std::size_t kCount = 40;
  constexpr std::size_t kSize = 200'000;
  RemotePair p([&](const Ep& ep, const Channel& parent) {
    const Region inbox = ep.region(kCount * kSize);
    for (Cookie i = 0; i < kCount; ++i) ep.receive(inbox.slot(i, kSize), i);
    parent.signal();
    parent.await();
    CHECK(ep.receives.expect_settled(kCount) == kCount);
    CHECK(inbox.holds(1));
    parent.await();
  });
  const Region outbox = p.ep.region(kCount * kSize).fill(1);
  p.peer.await();
  p.peer.stop();
  for (Cookie i = 0; i < kCount; ++i) p.ep.send(outbox.slot(i, kSize), i);
  p.ep.connection.expect_quiet();
  p.peer.resume();
  p.peer.signal();
  CHECK(p.ep.requests.expect_settled(kCount) == kCount);
  p.peer.signal();
  p.peer.join();
}

TEST_CASE("a stopped peer holds back no other connection", "[CL-1]") {
  RemotePair p(idle_target);
  p.ia.require("waits_for_receive");
  p.peer.stop();
  p.ep.clog();

  Ia other_ia;
  const Ep near = p.ia.ep();
  const Ep far = other_ia.ep();
  connect(near, far);
  const Region inbox = far.region(4 * kMiB);
  far.receive(inbox);
  near.send(near.region(inbox.size).fill(1));
  far.receives.expect_done(0, inbox.size);
  CHECK(inbox.holds(1));
}

}  // namespace
}  // namespace test
