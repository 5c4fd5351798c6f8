// Each problem is staged, named by datstat, and where it can be, mended.
#include <sys/resource.h>

#include "test/datstat/run.hpp"

namespace test {
namespace {

constexpr char kTime[] = "[0-9.]+ s";

TEST_CASE("a healthy process gets no line, even with a suppressed request as its last") {
  const Pair p;
  expect_working(p.client, p.server);
  p.server.receive({});
  p.client.send({}, 0, DAT_COMPLETION_SUPPRESS_FLAG);
  p.server.receives.success();
  expect_healthy();
  p.client.write(p.client.region(8), p.server.region(8).remote(), 0, DAT_COMPLETION_SUPPRESS_FLAG);
  expect_healthy();
}

TEST_CASE("connections that wait on an empty SRQ are named") {
  SrqFarm farm(3, 8);
  farm.stock(1);
  farm.deliver(0);
  const bool is_verbs = farm.server_ia.device() == "verbs";
  const bool waits = farm.server_ia.promises("waits_for_receive");
  if (waits) {
    for (const int from : {0, 1, 1}) farm.clients[from].send({});
  }
  const std::string who = is_verbs ? "3 connections get no" : "2 connections wait for a";
  expect_problem("srq_empty", who + " receive on SRQ 1, empty for " + kTime);
  if (!is_verbs) {
    eventually([] { return Json().at("ias/1/endpoints/1").counter("messages_waiting") == 2; });
  }
  farm.stock(4);
  farm.received.await_queued(waits ? 4 : 1);
  expect_healthy();
  CHECK(Json().at("ias/1/endpoints/1").counter("messages_waiting") == 0);
}

TEST_CASE("a receiver that posts nothing is named at both ends") {
  const Pair p;
  p.client_ia.require("waits_for_receive");
  const std::size_t messages = p.client.clog();
  const std::string example = std::string("EP 1 with .*, for ") + kTime;
  expect_problem(
      "requests_stalled",
      "1 connection has requests that do not move, since the peer posts no receive: " + example);
  CHECK(Json().at("ias/0/endpoints/0").counter("requests_outstanding") > 0);
  if (p.client_ia.device() != "verbs") {
    expect_problem("no_receive", "1 connection waits for a receive to be posted: " + example);
  }
  const Region inbox = p.server.region(Ep::kClogSize);
  for (std::size_t i = 0; i < messages; ++i) p.server.receive(inbox);
  for (std::size_t i = 0; i < messages; ++i) p.client.requests.success();
  expect_healthy();
}

TEST_CASE("a stopped process is read, and its peer names it") {
  const RemotePair p([](const Ep& ep, const Channel& parent) {
    parent.put(ep.region(8).remote());
    parent.await();
  });
  const auto target = p.peer.get<DAT_RMR_TRIPLET>();
  const std::string pid = std::to_string(p.peer.pid());
  p.peer.stop();
  expect_problem("peer_stopped", "peer " + pid + " is stopped, and has 1 connection");
  expect_problem("stopped", "process " + pid + " is stopped", p.peer.pid());
  CHECK(Json(p.peer.pid()).number("ias/0/endpoints/0/peer_pid") == getpid());
  p.ep.read(p.ep.region(8), target);
  if (p.ia.device() != "verbs") {
    expect_problem("requests_stalled", "1 connection has requests that do not move: EP 1 .*");
  }
  p.peer.resume();
  p.ep.requests.success();
  expect_healthy();
}

TEST_CASE("a request that nobody answers is named at both ends") {
  Strangers s;
  const Listener& listener = s.server_ia.listener();
  must(s.client.try_connect(listener.service));
  const DAT_CR_HANDLE request = listener.requests.expect_request();
  const std::string port = std::to_string(listener.service.qualifier);
  expect_problem(
      "requests_unanswered",
      "qualifier " + port + " has 1 connection request, and has answered none for " + kTime);
  expect_problem("peer_silent",
                 "1 connection is still connecting: EP 1 with .*:" + port + ", for " + kTime);
  must(s.server.try_accept(request));
  expect_healthy();
}

TEST_CASE("an EVD that has overflowed is named") {
  Ia ia;
  const Ep sender = ia.ep();
  const Ep receiver = ia.ep({.receives = ia.evd(DAT_EVD_DTO_FLAG, 2)});
  connect(sender, receiver);
  for (int i = 0; i < 3; ++i) {
    receiver.receive({});
    sender.send({});
  }
  expect_problem("evd_overflow",
                 std::string("EVD [0-9]+ of length 2 overflowed ") + kTime + " ago");
}

TEST_CASE("a connection that has broken is named with its cause") {
  const Pair p;
  p.server.receive(p.server.region(8));
  p.client.send(p.client.region(9));
  p.server.connection.expect_end();
  expect_problem("connection_failed",
                 "the connection of EP 1 with .* ago: a message was longer than its receive");
}

TEST_CASE("a connect that has failed is named until its endpoint is used again") {
  Strangers s;
  must(s.client.try_connect(s.server_ia.listener().service));
  must(try_reject(s.server_ia.listener().requests.expect_request()));
  s.client.expect(DAT_CONNECTION_EVENT_PEER_REJECTED);
  expect_problem("connection_failed", "the connection of EP 1 with .* ago: it was rejected");
  must(dat_ep_reset(s.client));
  expect_healthy();
}

TEST_CASE("a local peer that is reached by TCP is named, with the reason") {
  if (Ia().device() != "shm") skip("the device is not shm");
  Ia ours;
  Ia theirs("tcp");
  connect(ours.ep(), theirs.ep());
  expect_problem("local_tcp",
                 "1 connection goes by TCP within this host: the listener has shm=off.*");
  CHECK(datstat("", getpid()).has_line(" +\\[1\\] the adapter has shm=off"));
}

TEST_CASE("a limit on file sizes is named as the reason for TCP") {
  if (Ia().device() != "shm") skip("the device is not shm");
  Child child([](const Channel& parent) {
    Ia ia;
    const rlimit none{};
    expect(setrlimit(RLIMIT_FSIZE, &none) == 0, "the limit is set");
    connect_over(parent, ia.ep());
    parent.await();
  });
  Ia ia;
  accept_over(child, ia.ep());
  expect_problem("local_tcp", ".* TCP within this host: .* may not make or pass memory files",
                 child.pid());
}

}  // namespace
}  // namespace test
