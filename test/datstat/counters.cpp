// What datstat shows agrees with the traffic that was made.
#include <sched.h>

#include <array>
#include <atomic>
#include <optional>

#include "base/scope_exit.hpp"
#include "test/datstat/run.hpp"

namespace test {
namespace {

TEST_CASE("both ends of a connection show its addresses, path and traffic") {
  Pair p;
  const Region here = p.client.region(100 * kKiB);
  const Region there = p.server.region(100 * kKiB);
  for (int i = 0; i < 5; ++i) p.server.receive(there);
  for (const std::size_t size : {8, 300, 70'000}) {
    p.client.send(here.first(size), 0, size == 8 ? DAT_COMPLETION_SUPPRESS_FLAG : 0);
    p.server.receives.expect_done(0, size);
  }
  p.client.write(here.first(90'000), there.remote());
  p.client.read(here, there.first(500).remote());
  for (int i = 0; i < 4; ++i) p.client.requests.success();

  const Json json;
  const Json client = json.at("ias/0/endpoints/0");
  const Json server = json.at("ias/1/endpoints/0");
  CHECK(json.number("pid") == getpid());
  CHECK(json.text("ias/0/name") == adapter());
  CHECK(json.number("problems") == 0);
  const std::string port = std::to_string(p.server_ia.listener().service.qualifier);
  CHECK(json.text("ias/1/service_points/0/qualifier") == port);
  CHECK(client.text("remote").ends_with(":" + port));
  CHECK(client.text("remote") == server.text("local"));
  CHECK(client.text("local") == server.text("remote"));
  const std::string_view device = p.client_ia.device();
  for (const Json& end : {client, server}) {
    CHECK(end.text("state") == "connected");
    CHECK(end.text("path") == (device == "iwarp" ? "tcp" : device));
    CHECK((end.text("path_reason") == "null") == (device == "shm"));
    CHECK(end.number("peer_pid") == getpid());
    CHECK(end.counter("requests_outstanding") == 0);
  }
  const int placed = device != "verbs";  // There the device does it, unseen.
  for (const auto& [name, ours, theirs] : {std::tuple{"sends", 3, 0},
                                           {"send_bytes", 70'308, 0},
                                           {"writes", 1, 0},
                                           {"write_bytes", 90'000, 0},
                                           {"reads", 1, 0},
                                           {"read_bytes", 500, 0},
                                           {"receives_posted", 0, 5},
                                           {"receives_available", 0, 2},
                                           {"received", 0, 3},
                                           {"received_bytes", 0, 70'308},
                                           {"peer_writes", 0, placed},
                                           {"peer_write_bytes", 0, placed * 90'000},
                                           {"peer_reads", 0, placed},
                                           {"peer_read_bytes", 0, placed * 500}}) {
    CAPTURE(name);
    CHECK(client.counter(name) == ours);
    CHECK(server.counter(name) == theirs);
  }
  CHECK(datstat("", getpid()).has_line(" +1 .* connected .* 0 +0 +0 +5 +160k +0 +500 .* s"));
}

TEST_CASE("an SRQ shows its size, its level, its lowest level and how often it ran dry") {
  SrqFarm farm(2, 8);
  const auto check = [](double size, double available, double lowest, double ran_dry) {
    const Json srq = Json().at("ias/1/srqs/0");
    CHECK(srq.counter("size") == size);
    CHECK(srq.counter("available") == available);
    CHECK(srq.counter("lowest") == lowest);
    CHECK(srq.counter("ran_dry") == ran_dry);
  };
  must(dat_srq_resize(farm.srq, 16));
  farm.stock(6);
  farm.deliver(0, 4);
  farm.stock(3);
  farm.deliver(1);
  check(16, 4, 2, 0);
  farm.deliver(1, 4);
  farm.stock(1);
  farm.deliver(0);
  farm.stock(2);
  check(16, 2, 0, 2);
}

TEST_CASE("an EVD shows its depth and its highest depth, in events of every kind") {
  Ia ia;
  const Evd evd = ia.evd(DAT_EVD_DTO_FLAG | DAT_EVD_SOFTWARE_FLAG, 9);
  const Ep sender = ia.ep();
  const Ep receiver = ia.ep({.receives = evd});
  connect(sender, receiver);
  evd.post(1);
  for (int i = 0; i < 3; ++i) {
    receiver.receive({});
    sender.send({});
  }
  evd.await_queued(4);
  evd.post(2);
  for (int i = 0; i < 3; ++i) evd.next();

  const Json shown = Json().at("ias/0/evds/1");
  CHECK(shown.text("takes") == "dto,soft");
  CHECK(shown.counter("length") == 9);
  CHECK(shown.counter("depth") == 2);
  CHECK(shown.counter("highest") == 5);
  CHECK(shown.counter("events") == 3);
  CHECK(shown.counter("overflows") == 0);
}

TEST_CASE("the idle time counts from the last message, however long the pause before it") {
  const Pair p;
  const bool receive_comes_last = GENERATE(false, true);
  if (receive_comes_last) p.client_ia.require("waits_for_receive");
  expect_working(p.client, p.server);
  receive_comes_last ? p.client.send({}) : p.server.receive({});
  sleep_for(400 * kMillisecond);
  const Stopwatch since_last;
  receive_comes_last ? p.server.receive({}) : p.client.send({});
  p.server.receives.success();
  sleep_for(100 * kMillisecond);

  const Json json;
  constexpr double kTick = 0.02;
  for (int ia = receive_comes_last; ia < 2; ++ia) {
    const double idle = json.number("ias/" + std::to_string(ia) + "/endpoints/0/idle_s");
    CHECK(idle >= 0.1 - kTick);
    CHECK(idle <= static_cast<double>(since_last.elapsed()) / 1e6 + kTick);
  }
}

TEST_CASE("an interval gives rates, and leaves out what came before it") {
  const Pair p;
  const Region source = p.client.region(1000);
  const Region target = p.server.region(1000);
  expect_working(p.client, p.server);
  std::atomic<bool> done = false;
  const Task writer([&] {
    while (!done) {
      p.client.write(source, target.remote());
      p.client.requests.success();
      sleep_for(kMillisecond);
    }
  });
  const base::ScopeExit stop([&] { done = true; });
  const Output twice = datstat("-i 0.05 -c 2", getpid());
  const Json json(getpid(), "-i 0.3 -c 1");

  CHECK(twice.has("OPS-OUT/S"));
  CHECK(twice.text.rfind("Process ") > 0);
  const Json rates = json.at("ias/0/endpoints/0/rates");
  CHECK(rates.number("sends") == 0);
  CHECK(rates.number("writes") > 0);
  CHECK(rates.number("writes") < 1010);
  // A snapshot may come between the two counters of one write.
  CHECK(std::abs(rates.number("write_bytes") / 1000 - rates.number("writes")) < 7);
}

// Each CPU numbers its files from a range of its own.
TEST_CASE("IAs are shown in the order of their opening, on whichever CPUs that was") {
  cpu_set_t allowed;
  REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  const base::ScopeExit restore([&] { sched_setaffinity(0, sizeof allowed, &allowed); });
  std::array<std::optional<Ia>, 4> ias;
  int cpu = 0;
  for (std::size_t index = 0; index < ias.size(); ++index) {
    do cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &allowed));
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    ias[index].emplace().evd(DAT_EVD_DTO_FLAG, 100 + index);
  }
  const Json json;
  for (std::size_t index = 0; index < ias.size(); ++index) {
    CHECK(json.at("ias/" + std::to_string(index) + "/evds/1").counter("length") == 100 + index);
  }
}

TEST_CASE("the last connections to end are shown with their causes") {
  Strangers s;
  for (int i = 0; i < 10; ++i) {
    connect(s.client, s.server);
    s.client.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
    for (const Ep& ep : {s.client, s.server}) {
      ep.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
      must(dat_ep_reset(ep));
    }
  }
  connect(s.client, s.server);
  must(dat_ep_free(s.client));
  s.server.connection.expect_end();

  const Json json;
  CHECK(json.number("ias/0/endpoints") == 0);
  CHECK(json.at("ias/0").counter("connects_established") == 11);
  CHECK(json.number("ias/0/ended") == 8);
  CHECK(json.text("ias/0/ended/6/cause") == "this side disconnected");
  CHECK(json.text("ias/0/ended/7/cause") == "the endpoint was freed");
  CHECK(json.text("ias/1/ended/0/cause") == "the peer disconnected");
  CHECK(datstat("", getpid()).has_line(".* s ago +1 .* the endpoint was freed"));
}

}  // namespace
}  // namespace test
