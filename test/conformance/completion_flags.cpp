// Which completions are reported, and which of those wake a waiter.
#include "test/support/fixtures.hpp"

namespace test {
namespace {

constexpr unsigned kSuppress = DAT_COMPLETION_SUPPRESS_FLAG;
constexpr unsigned kUnsignalled = DAT_COMPLETION_UNSIGNALLED_FLAG;
constexpr unsigned kSolicited = DAT_COMPLETION_SOLICITED_WAIT_FLAG;

/// A thread blocked on an EVD until the completion with `cookie` comes out of it.
class Waiter : public Task {
 public:
  Waiter(Evd evd, Cookie cookie) : Task([=] { evd.expect_done(cookie); }) { await_sleep(); }

  bool stays_blocked() const {
    sleep_for(moment());
    return !finished();
  }
};

TEST_CASE("a default completion wakes a waiter", "[FLAG-1][FLAG-6][EVD-18]") {
  const unsigned mode = GENERATE(DAT_COMPLETION_DEFAULT_FLAG, DAT_COMPLETION_EVD_THRESHOLD_FLAG);
  const EpSpec spec{.receive_flags = mode, .request_flags = mode};
  Pair p(spec, spec);
  p.server.receive({}, 1);
  Waiter receiver(p.server.receives, 1);
  Waiter sender(p.client.requests, 2);
  p.client.send({}, 2);
  receiver.join();
  sender.join();
}

TEST_CASE("suppressed requests give no event and a later one vouches for them", "[FLAG-2][ORD-3]") {
  Pair p;
  const Region remote = p.server.region(16);
  const Region local = p.client.region(16);
  local.first(8).fill(1);
  p.server.receive(remote.from(8));
  p.client.write(local.first(8), remote.remote(), 1, kSuppress);
  p.client.read(local.from(8), remote.first(8).remote(), 2, kSuppress);
  p.client.send(local.first(8), 3, kSuppress);
  p.server.receives.expect_done(0, 8);
  p.client.requests.expect_quiet();

  p.client.write({}, remote.remote(), 4);
  p.client.requests.expect_done(4);
  CHECK(local.from(8).holds(1));
  p.client.requests.expect_empty();
}

TEST_CASE("a reported completion frees the slots of suppressed ones", "[DTO-10][FLAG-2]") {
  constexpr DAT_COUNT kDepth = 8;
  Pair p({.depth = kDepth});
  const Region remote = p.server.region(8);
  const Region local = p.client.region(8);
  for (Cookie lap = 0; lap < scaled(300, 20); ++lap) {
    for (int i = 1; i < kDepth; ++i) p.client.write(local, remote.remote(), ~lap, kSuppress);
    p.client.write(local, remote.remote(), lap);
    p.client.requests.expect_done(lap, 8);
  }
}

TEST_CASE("a suppressed request that is flushed is reported", "[FLAG-2][FLUSH-3]") {
  Pair p;
  p.client.disconnect();
  p.client.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
  p.client.send({}, 1, kSuppress);
  p.client.requests.expect_flushed(1);
}

TEST_CASE("an unsignalled request is queued but wakes nobody", "[FLAG-3][EVD-18][CL-17]") {
  Pair p({.request_flags = kUnsignalled});
  p.server.receive({}, 1);
  p.server.receive({}, 2);
  Waiter waiter(p.client.requests, 1);
  p.client.send({}, 1, kUnsignalled);
  p.server.receives.expect_done(1);
  CHECK(waiter.stays_blocked());

  p.client.send({}, 2);
  waiter.join();
  p.client.requests.expect_done(2);
}

TEST_CASE("an unsignalled receive is queued but wakes nobody", "[FLAG-3][EVD-18]") {
  Pair p({}, {.receive_flags = kUnsignalled});
  p.server.receive({}, 1, kUnsignalled);
  p.server.receive({}, 2);
  Waiter waiter(p.server.receives, 1);
  p.client.send({});
  CHECK(waiter.stays_blocked());

  p.client.send({});
  waiter.join();
  p.server.receives.expect_done(2);
}

TEST_CASE("a quiet completion can be dequeued or found by a wait", "[FLAG-3][EVD-18]") {
  Pair p({}, {.receive_flags = kUnsignalled});
  p.server.receive({}, 1, kUnsignalled);
  p.client.send({});
  CHECK(p.server.receives.spin().event_data.dto_completion_event_data.user_cookie.as_64 == 1);

  p.server.receive({}, 2, kUnsignalled);
  p.client.send({});
  eventually([&] { return p.server.buffers_held() == 0; });
  p.server.receives.expect_done(2);
}

TEST_CASE("only solicited messages wake a receiver that asked for that", "[FLAG-4][EVD-18]") {
  const std::size_t size = GENERATE(0, 300'000);
  Pair p({}, {.receive_flags = kSolicited});
  p.server_ia.require("tells_solicited");
  const Region inbox = p.server.region(size + 1);
  const Region message = p.client.region(size + 1).first(size);
  p.server.receive(inbox, 1);
  p.server.receive(inbox, 2);
  Waiter waiter(p.server.receives, 1);
  p.client.send(message);
  p.client.requests.expect_done(0);
  CHECK(waiter.stays_blocked());

  p.client.send(message, 0, kSolicited);
  waiter.join();
  p.server.receives.expect_done(2, size);
}

TEST_CASE("the solicited flag means nothing to other receivers or to RDMA", "[FLAG-4]") {
  Pair p;
  const DAT_RMR_TRIPLET remote = p.server.region(8).remote();
  const Region local = p.client.region(8);
  p.server.receive({}, 1);
  p.client.send({}, 0, kSolicited);
  p.client.write(local, remote, 1, kSolicited);
  p.client.read(local, remote, 2, kSolicited);
  p.server.receives.expect_done(1);
  CHECK(p.client.requests.expect_settled(3) == 3);
}

TEST_CASE("a failed completion always wakes a waiter", "[FLAG-7]") {
  const unsigned mode =
      GENERATE(DAT_COMPLETION_UNSIGNALLED_FLAG, DAT_COMPLETION_SOLICITED_WAIT_FLAG);
  Pair p({}, {.receive_flags = mode});
  p.server.receive({}, 1, mode & kUnsignalled);
  Task waiter([&] { p.server.receives.expect_flushed(1); });
  waiter.await_sleep();
  p.client.disconnect();
  waiter.join();
}

TEST_CASE("a threshold needs streams whose every completion notifies", "[EVD-19][EVD-E7]") {
  Ia ia;
  check_error(ia.ep({.receive_flags = kSolicited}).receives.try_wait(0, 2), DAT_INVALID_STATE);
  check_error(ia.ep({.receive_flags = kUnsignalled}).receives.try_wait(0, 2), DAT_INVALID_STATE);

  const Ep ep = ia.ep({.request_flags = kUnsignalled});
  check_error(ep.requests.try_wait(0, 2), DAT_INVALID_STATE);
  check_error(ep.requests.try_wait(0, 1), DAT_TIMEOUT_EXPIRED);
  check_error(ep.receives.try_wait(0, 2), DAT_TIMEOUT_EXPIRED);
  must(dat_ep_free(ep));
  check_error(ep.requests.try_wait(0, 2), DAT_TIMEOUT_EXPIRED);
}

TEST_CASE("a wait that no quiet completion ends returns one at its timeout", "[EVD-15][EVD-18]") {
  Pair p({}, {.receive_flags = kSolicited});
  p.server.receive({});
  Task waiter([&] { must(p.server.receives.try_wait(25 * moment())); });
  p.client.send({});
  waiter.join();
}

TEST_CASE("a queue of suppressed requests empties by itself", "[FLAG-2][DTO-10][CL-17]") {
  Pair p({.depth = 4});
  const Region target = p.server.region(200);
  const Region source = p.client.region(200).fill(1);
  for (std::size_t i = 0; i < 200; ++i) {
    eventually([&] {
      return p.client.try_write(source.slot(i, 1), target.slot(i, 1).remote(), i, kSuppress) ==
             DAT_SUCCESS;
    });
  }
  eventually([&] { return target.holds(1); });
  p.client.requests.expect_empty();
}

}  // namespace
}  // namespace test
