// Endpoints that have carried much traffic. The library takes shorter paths for those, tries other
// ways to copy, and stops telling a steady poller of each message. None of that may show.
#include "test/support/dice.hpp"
#include "test/support/fixtures.hpp"

namespace test {
namespace {

constexpr std::size_t kDepth = 8;
/// Enough for a thread to come to own its lock, and for a poller to count as steady.
constexpr std::size_t kManyMessages = 1600;

void exchange(const Ep& sender, const Ep& receiver, std::size_t count) {
  const Region out = sender.region(8);
  const Region in = receiver.region(8);
  for (std::size_t n = 0; n < count; ++n) {
    receiver.receive(in);
    sender.send(out);
    receiver.receives.spin();
    sender.requests.spin();
  }
}

/// The client has sent, and the server received.
struct BusyPair : Pair {
  BusyPair() : Pair({.depth = kDepth}, {.depth = kDepth}) {
    exchange(client, server, scaled(kManyMessages));
  }
};

TEST_CASE("a busy endpoint refuses what a new one does") {
  BusyPair p;
  for (const bool sends : {true, false}) {
    const Ep& ep = sends ? p.client : p.server;
    const auto post = [&](const Region& bad) {
      return DAT_GET_TYPE(sends ? ep.try_send(bad) : ep.try_receive(bad));
    };
    const Region good = ep.region(64);
    const Region freed = ep.region(8);
    must(dat_lmr_free(freed.lmr));
    CHECK(post(good.part(-1, 8)) == DAT_INVALID_PARAMETER);
    CHECK(post(good.part(57, 8)) == DAT_INVALID_PARAMETER);
    CHECK(post(freed) == DAT_PRIVILEGES_VIOLATION);
    CHECK(post(ep.ia->region(8, DAT_MEM_PRIV_ALL_FLAG, ep.ia->new_pz())) ==
          DAT_PROTECTION_VIOLATION);
  }
  CHECK(DAT_GET_TYPE(p.server.try_receive(p.server.region(8, DAT_MEM_PRIV_LOCAL_READ_FLAG))) ==
        DAT_PRIVILEGES_VIOLATION);
  expect_working(p.client, p.server);
}

TEST_CASE("a busy endpoint's queues fill up, and are flushed after a disconnect") {
  BusyPair p;
  const Region in = p.server.region(8);
  const Region out = p.client.region(8);
  for (Cookie n = 0; n < kDepth; ++n) {
    p.server.receive(in, n);
    p.client.send(out, n);
  }
  check_error(p.server.try_receive(in), DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
  check_error(p.client.try_send(out), DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
  for (Cookie n = 0; n < kDepth; ++n) {
    p.server.receives.expect_done(n, 8);
    p.client.requests.expect_done(n);
  }

  p.client.disconnect();
  p.server.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
  for (Cookie n = 0; n < 2; ++n) {
    p.server.receive(in, n);
    p.server.receives.expect_flushed(n);
    p.client.send(out, n);
    p.client.requests.expect_flushed(n);
  }
}

TEST_CASE("a busy receiver keeps the rules for an empty receive") {
  BusyPair p;
  const Region in = p.server.region(8);
  p.server.receive(in);
  p.client.send(p.client.region(8));
  p.server.receives.success();
  p.server.receive({}, 1);  // In the entry that has just held a buffer.
  p.client.send(p.client.region(8).fill(1));
  p.server.receives.expect_status(1, DAT_DTO_ERR_LOCAL_LENGTH);
  CHECK(in.blank());
}

TEST_CASE("a long stream arrives whole, whichever way it is copied") {
  const std::size_t size = GENERATE(3 * kKiB + 1, 70 * kKiB + 3);
  Pair p;
  const Region out = p.client.region(size + 64).fill(1);
  const Region in = p.server.region(size + 64);
  for (std::size_t n = 0; n < scaled(12 * kMiB / size); ++n) {
    const Region sink = in.part(n % 61, size);
    p.server.receive(sink, n);
    p.client.send(out.part(n % 64, size), n);
    p.server.receives.expect_done(n, size);
    p.client.requests.expect_done(n);
    expect(sink.holds(1, n % 64), "the message is whole");
  }
}

TEST_CASE("a receiver that stops polling as a message comes is woken by it") {
  const std::size_t rounds = scaled(5);
  const std::size_t polled = scaled(kManyMessages);
  const auto answer = [&](const Ep& ep, const Region& word, bool waits) {
    waits ? ep.receives.next() : ep.receives.spin();
    ep.receive(word);
    ep.send(word);
    ep.requests.spin();
  };
  RemotePair p([&](const Ep& ep, const Channel& parent) {
    const Region word = ep.region(8);
    ep.receive(word);
    for (std::size_t n = 1; n <= rounds * polled; ++n) answer(ep, word, n % polled == 0);
    parent.await();
  });
  const Region word = p.ep.region(8);
  Dice dice(1);
  for (std::size_t n = 1; n <= rounds * polled; ++n) {
    p.ep.receive(word, n);
    // About when the waiter's spin ends.
    const auto until = std::chrono::steady_clock::now() +
                       std::chrono::microseconds(n % polled == 0 ? dice.between(25, 45) : 0);
    while (std::chrono::steady_clock::now() < until) continue;
    p.ep.send(word);
    p.ep.requests.spin();
    expect(p.ep.receives.spin().event_data.dto_completion_event_data.user_cookie.as_64 == n,
           "each message is answered");
  }
  p.peer.signal();
  CHECK_NOTHROW(p.peer.join());
}

}  // namespace
}  // namespace test
