// Two of our own endpoints, where TCP's buffers and shared memory come into it.
#include <unistd.h>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

/// How many of this process's descriptors are TCP sockets, listeners included.
int tcp_sockets() {
  int count = 0;
  for (int fd = 0; fd < 1024; ++fd) {
    int protocol = 0;
    socklen_t size = sizeof protocol;
    count +=
        getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) == 0 && protocol == IPPROTO_TCP;
  }
  return count;
}

TEST_CASE("an endpoint takes no port until it connects") {
  const int before = tcp_sockets();
  const Strangers pair({}, {}, "tcp");
  CHECK(tcp_sockets() == before);
  connect(pair.client, pair.server);
  CHECK(tcp_sockets() == before + 3);
}

TEST_CASE("two open lines of one name each keep their instance data", "[REG-9][REG-13]") {
  const Ia first("twin");
  DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
  DAT_IA_HANDLE safe = DAT_HANDLE_NULL;
  char name[] = "twin";
  must(dat_ia_openv(name, 8, &async, &safe, 1, 2, DAT_TRUE));
  DAT_IA_ATTR attributes{};
  must(dat_ia_query(safe, &async, DAT_IA_ALL, &attributes, 0, nullptr));
  CHECK(std::string_view(attributes.transport_attr[0].value) == "iwarp");
  CHECK(Ia("twin").device() == "shm");
  must(dat_ia_close(safe, DAT_CLOSE_ABRUPT_FLAG));
}

TEST_CASE("a reader that posts nothing holds back only its own connection", "[CL-1]") {
  Pair slow({}, {}, "tcp");
  const Ep sender = slow.client_ia.ep();
  const Ep receiver = slow.server_ia.ep();
  connect(sender, receiver);

  const size_t count = slow.client.clog();
  for (int n = 0; n < 100; ++n) expect_working(sender, receiver);
  const Region inbox = slow.server.region(Ep::kClogSize);
  for (Cookie n = 0; n < count; ++n) {
    slow.server.receive(inbox, n);
    slow.server.receives.expect_done(n, Ep::kClogSize);
    slow.client.requests.expect_done(n);
  }
}

TEST_CASE("a closed window is not taken for a dead peer", "[CL-1]") {
  const Pair pair({}, {}, "hasty");
  const size_t count = pair.client.clog();
  check_error(pair.client.connection.try_wait(5000 * kMillisecond), DAT_TIMEOUT_EXPIRED);
  const Region inbox = pair.server.region(Ep::kClogSize);
  for (Cookie n = 0; n < count; ++n) pair.server.receive(inbox, n);
  CHECK(pair.server.receives.expect_settled(count) == count);
}

TEST_CASE("two sides that write and read gigabytes at each other both finish") {
  const Pair pair({}, {}, GENERATE("tcp", "crc"));
  constexpr size_t kSize = 32 * kMiB;
  const size_t rounds = scaled(32);
  struct Side {
    Ep ep;
    Region source = ep.region(kSize);
    Region written = ep.region(kSize);
    Region read = ep.region(kSize);
  };
  const Side sides[] = {{pair.client}, {pair.server}};
  for (int us = 0; us < 2; ++us) sides[us].source.fill(us);
  for (Cookie n = 0; n < rounds; ++n) {
    for (int us = 0; us < 2; ++us) {
      sides[us].ep.write(sides[us].source, sides[1 - us].written.remote(), 2 * n);
      sides[us].ep.read(sides[us].read, sides[1 - us].source.remote(), 2 * n + 1);
    }
  }
  for (const Side& side : sides) CHECK(side.ep.requests.expect_settled(2 * rounds) == 2 * rounds);
  for (int us = 0; us < 2; ++us) {
    CHECK(sides[us].written.holds(1 - us));
    CHECK(sides[us].read.holds(1 - us));
  }
}

TEST_CASE("completed sends reach a slow reader though their process exits after a disconnect") {
  constexpr size_t kSize = 64 * kKiB;
  constexpr Cookie kCount = 128;
  const bool closes = GENERATE(true, false);
  Child sender([&](const Channel& parent) {
    Ia ia("tcp");
    const Ep ep = ia.ep({.depth = kCount});
    accept_over(parent, ep);
    const Region source = ep.region(kCount * kSize).fill(1);
    for (Cookie n = 0; n < kCount; ++n) ep.send(source.slot(n, kSize), n);
    CHECK(ep.requests.expect_settled(kCount) == kCount);
    ep.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
    ep.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
    if (!closes) _exit(failed_assertions() > 0);
  });
  Ia ia("tcp");
  const Ep ep = ia.ep({.depth = kCount});
  connect_over(sender, ep);
  const Region inbox = ep.region(kCount * kSize);
  for (Cookie n = 0; n < kCount; ++n) {
    sleep_for(5 * kMillisecond);
    ep.send(inbox.first(1), n);  // Input makes a closed socket reset.
    ep.receive(inbox.slot(n, kSize), n);
    ep.receives.expect_done(n, kSize);
  }
  CHECK(inbox.holds(1));
  ep.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
  sender.join();
}

TEST_CASE("one SRQ and one EVD serve shared memory and TCP at once") {
  Ia server("mixed");
  Ia near("mixed");
  Ia far("tcp");
  const Srq srq = server.srq(8);
  const Evd evd = server.evd(DAT_EVD_DTO_FLAG);
  const Ep clients[] = {near.ep(), far.ep()};
  const Ep served[] = {server.ep({.srq = srq, .receives = evd}),
                       server.ep({.srq = srq, .receives = evd})};
  server.listener();
  for (int n = 0; n < 2; ++n) {
    const int before = tcp_sockets();
    connect(clients[n], served[n]);
    CHECK(tcp_sockets() == before + 2 * n);
  }

  constexpr size_t kSize = 100;
  constexpr Cookie kEach = 50;
  const Region inbox = server.region(8 * kSize);
  for (Cookie slot = 0; slot < 8; ++slot) srq.receive(inbox.slot(slot, kSize), slot);
  for (Cookie n = 0; n < 2 * kEach; ++n)
    clients[n % 2].send(clients[n % 2].region(kSize).fill(n), n);
  Cookie next[] = {0, 1};
  for (Cookie n = 0; n < 2 * kEach; ++n) {
    const Completion done = evd.success();
    const Region slot = inbox.slot(done.user_cookie.as_64, kSize);
    Cookie& expected = next[done.ep_handle == served[1].handle];
    REQUIRE(slot.holds(expected));
    expected += 2;
    srq.receive(slot, done.user_cookie.as_64);
  }
}

TEST_CASE("processes of different users meet over TCP") {
  if (geteuid() != 0) skip("only root can become another user");
  const char* name = GENERATE("local", "mixed");
  const bool stranger_listens = GENERATE(true, false);
  const auto meet = [&](const Channel& channel, const Ep& ep, bool listens) {
    const int before = tcp_sockets();
    listens ? accept_over(channel, ep) : connect_over(channel, ep);
    CHECK(tcp_sockets() == before + 1 + listens);
    const Region inbox = ep.region(100);
    ep.receive(inbox, 1);
    ep.send(ep.region(100).fill(listens), 2);
    ep.receives.expect_done(1, 100);
    CHECK(inbox.holds(!listens));
    channel.signal();
    channel.await();
  };
  Child stranger([&](const Channel& parent) {
    const Ia loads_the_library(name);  // The other user may not be able to read the build.
    constexpr uid_t kNobody = 65534;
    if (setuid(kNobody) != 0) return parent.put(false);
    parent.put(true);
    Ia ia(name);
    meet(parent, ia.ep(), stranger_listens);
  });
  if (!stranger.get<bool>()) skip("there is no other user to become");
  Ia ia(name);
  meet(stranger, ia.ep(), !stranger_listens);
  stranger.join();
}

}  // namespace
}  // namespace test
