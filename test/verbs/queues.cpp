// What only a device with queues of its own can get wrong. For rxe, unless it says siw.
#include <set>
#include <span>

#include "test/support/fixtures.hpp"
#include "test/verbs/injection.hpp"

namespace test {
namespace {

constexpr unsigned kSuppress = DAT_COMPLETION_SUPPRESS_FLAG;

TEST_CASE("suppressed requests that were done are not flushed by a disconnect", "[FLAG-2]") {
  const DAT_CLOSE_FLAGS flags = GENERATE(DAT_CLOSE_ABRUPT_FLAG, DAT_CLOSE_GRACEFUL_FLAG);
  Pair p;
  for (Cookie i = 0; i < 3; ++i) p.server.receive({}, i);
  for (Cookie i = 0; i < 3; ++i) p.client.send({}, i, kSuppress);
  CHECK(p.server.receives.expect_settled(3) == 3);
  expect_working(p.server, p.client);  // Behind the acknowledgements.
  p.client.disconnect(flags);
  p.client.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
  p.client.requests.expect_empty();
}

TEST_CASE("a bind waits for suppressed requests, which give no completion", "[BIND-3]") {
  Pair p;
  const Region local = p.client.region(8);
  p.client.write(local, p.server.region(8).remote(), 0, kSuppress);
  p.client.bind(p.client_ia.rmr(), local, DAT_MEM_PRIV_ALL_FLAG, 1);
  p.client.requests.expect_bind(1);
}

TEST_CASE("on siw the passive side's first send keeps its distance from the accept", "[CL-2]") {
  const bool leaving = GENERATE(false, true);
  Strangers p({}, {}, "siw");
  p.client.receive({}, 1);
  const Stopwatch watch;
  connect(p.client, p.server);
  p.server.send({}, 2);
  if (leaving) p.server.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  p.client.receives.expect_done(1);
  CHECK(watch.elapsed() >= 500 * kMillisecond);
  p.server.requests.expect_done(2);
  if (leaving) p.client.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST_CASE("connections that need several of the device's completion queues all work") {
  Ia client_ia;
  Ia server_ia;
  std::vector<std::pair<Ep, Ep>> pairs;
  for (int i = 0; i < 6; ++i) {
    pairs.emplace_back(client_ia.ep({.depth = 9000}), server_ia.ep({.depth = 9000}));
    connect(pairs.back().first, pairs.back().second);
  }
  must(dat_ep_free(pairs.front().first));
  for (const auto& [client, server] : std::span(pairs).subspan(1)) expect_working(client, server);
}

TEST_CASE("an SRQ grows far past the device's queue and loses nothing", "[SRQ-30]") {
  constexpr DAT_COUNT kCount = 700;
  SrqFarm farm(1, 2);
  farm.stock(2);
  must(dat_srq_resize(farm.srq, kCount));
  must(dat_evd_resize(farm.received, kCount + 1));
  farm.stock(kCount - 2);
  must(dat_srq_set_lw(farm.srq, 10));
  farm.srq.expect_counts(kCount, kCount);

  std::set<Cookie> cookies;
  for (DAT_COUNT i = 0; i < kCount; ++i) {
    if (i == kCount - 10) farm.server_ia.async.expect_empty();
    farm.clients[0].send({}, 0, kSuppress);
    cookies.insert(farm.received.success().user_cookie.as_64);
  }
  CHECK(cookies.size() == kCount);
  farm.server_ia.async.expect_async(farm.srq, DAT_SRQ_LOW_WATERMARK_EVENT);
  farm.srq.expect_counts(0, 0);
}

TEST_CASE("an SRQ is refilled and watched though no message is solicited", "[FLAG-4][WM-2]") {
  const std::string name = GENERATE("rxe", "rxe-shallow");
  constexpr Cookie kCount = 20;
  Ia client_ia(name);
  Ia server_ia(name);
  const Srq srq = server_ia.srq(2 * kCount);
  const Ep client = client_ia.ep();
  connect(client, server_ia.ep({.receive_flags = DAT_COMPLETION_SOLICITED_WAIT_FLAG, .srq = srq}));
  for (Cookie i = 0; i < 2 * kCount; ++i) srq.receive({});
  must(dat_srq_set_lw(srq, kCount + 1));

  Task watcher([&] { server_ia.async.expect_async(srq, DAT_SRQ_LOW_WATERMARK_EVENT); });
  watcher.await_sleep();
  const Stopwatch watch;
  for (Cookie i = 0; i < kCount; ++i) client.send({}, i);
  CHECK(client.requests.expect_settled(kCount) == kCount);
  watcher.join();
  CHECK(watch.elapsed() < deadline() / 2);
}

TEST_CASE("completions that outlast their queue pair feed it no backlog", "[FLUSH-2]") {
  const Cookie arrived = GENERATE(0, 2);
  Child([&](const Channel&) {
    constexpr Cookie kCount = 8;
    Pair p({}, {}, "rxe-shallow");
    for (Cookie i = 0; i < kCount; ++i) p.server.receive({}, i);
    delay_completions();
    for (Cookie i = 0; i < arrived; ++i) {
      p.client.send({}, i);
      p.client.requests.expect_done(i);
    }
    p.server.disconnect(DAT_CLOSE_ABRUPT_FLAG);
    for (Cookie i = 0; i < arrived; ++i) p.server.receives.expect_done(i);
    for (Cookie i = arrived; i < kCount; ++i) p.server.receives.expect_flushed(i);
    p.server.receives.expect_empty();
  }).join();
}

TEST_CASE("a cancellation that is pending does not end a post") {
  Pair p;
  p.server.receive({});
  Task([&] {
    pthread_cancel(pthread_self());
    const DAT_RETURN result = p.client.try_send({});
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    must(result);
  }).join();
  p.server.receives.expect_done(0);
}

}  // namespace
}  // namespace test
