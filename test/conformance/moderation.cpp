// Notifications held back by count and time: cq_count= and cq_usec=.
#include "test/support/fixtures.hpp"

namespace test {
namespace {

/// The variant's cq_count and cq_usec.
constexpr Cookie kModerationCount = 4;
constexpr Microseconds kModerationTime = 400 * kMillisecond;

TEST_CASE("moderation holds a lone notification back for its time", "[moderation]") {
  Pair p({}, {}, adapter_variant("moderated"));
  p.server.receive({}, 1);
  Task waiter([&] { p.server.receives.expect_done(1); });
  waiter.await_sleep();
  const Stopwatch watch;
  p.client.send({});
  waiter.join();
  CHECK(watch.elapsed() >= kModerationTime * 3 / 4);
}

TEST_CASE("moderation notifies as soon as its count is reached", "[moderation]") {
  Pair p({}, {}, adapter_variant("moderated"));
  // A loaded machine can delay any one wake-up, but moderation by time would delay them all.
  eventually([&] {
    for (Cookie i = 0; i < kModerationCount; ++i) p.server.receive({}, i);
    Task waiter([&] { p.server.receives.expect_done(0); });
    waiter.await_sleep();
    const Stopwatch watch;
    for (Cookie i = 0; i < kModerationCount; ++i)
      p.client.send({}, i, DAT_COMPLETION_SUPPRESS_FLAG);
    waiter.join();
    const bool early = watch.elapsed() < kModerationTime / 2;
    for (Cookie i = 1; i < kModerationCount; ++i) p.server.receives.spin();
    return early;
  });
}

TEST_CASE("moderation does not hide a completion from a poll", "[moderation]") {
  Pair p({}, {}, adapter_variant("moderated"));
  eventually([&] {
    p.server.receive({});
    const Stopwatch watch;
    p.client.send({}, 0, DAT_COMPLETION_SUPPRESS_FLAG);
    p.server.receives.spin();
    return watch.elapsed() < kModerationTime / 2;
  });
}

}  // namespace
}  // namespace test
