// Who moves a lane's data, on a clock that the test turns.
#include "provider/progress/lane_state.hpp"

#include "test/support/catch.hpp"

namespace progress {
namespace {

using namespace std::chrono_literals;

struct FakeLane : LaneState {
  /// A batch of polls after each `gap`. Says how often the watchdog was pushed.
  unsigned poll_for(base::Duration span, base::Duration gap = 1us) {
    unsigned pushes = 0;
    for (const base::Time end = now + span; now < end;) {
      pass(gap);
      const base::Time before = watchdog();
      polled(now);
      pushes += watchdog() != before;
    }
    return pushes;
  }
  void pass(base::Duration span) {
    const base::Time end = now + span;
    if (watchdog() > now && watchdog() <= end) watchdog_fired(watchdog());
    now = end;
  }

  base::Time now = base::Time{} + 1h;
};

TEST_CASE_METHOD(FakeLane, "a polling loop takes an idle lane, and keeps it") {
  CHECK(mode() == Mode::kIdle);
  poll_for(2us);
  CHECK(mode() == Mode::kPolled);
  for (int stretch = 0; stretch < 1000; ++stretch) {
    poll_for(100us, 10us);
    REQUIRE(mode() == Mode::kPolled);
  }
}

TEST_CASE_METHOD(FakeLane, "posts alone keep a lane only for a while") {
  poll_for(10us);
  const auto post_for = [&](base::Duration span) {
    for (const base::Time end = now + span; now < end; worked(now)) pass(10us);
  };
  post_for(kLongGrace);
  CHECK(mode() == Mode::kPolled);
  CHECK(is_poll_due(now));
  post_for(kLongGrace);
  CHECK(mode() == Mode::kIdle);
}

TEST_CASE_METHOD(FakeLane, "a waiter that loses a crowded core is not held to the short grace") {
  waiter_yields(now);
  CHECK(mode() == Mode::kPolled);
  crowded(now);
  neglected(now);
  poll_for(5ms);
  pass(2 * kShortGrace);
  CHECK(mode() == Mode::kPolled);
}

TEST_CASE_METHOD(FakeLane, "the watchdog outlasts the turns of a crowd, but not for ever") {
  const base::Duration turn = GENERATE(base::Duration(5ms), base::Duration(1s));
  waiter_yields(now);
  pass(turn);
  crowded(now);
  waiter_yields(now);
  pass(10ms);
  CHECK(mode() == Mode::kPolled);
  pass(kLongestGrace);
  CHECK(mode() == Mode::kIdle);
}

TEST_CASE_METHOD(FakeLane, "a crowd is forgotten once the program polls steadily") {
  waiter_yields(now);
  pass(5ms);
  crowded(now);
  waiter_yields(now);
  poll_for(2 * kSteady);
  pass(kLongGrace);
  CHECK(mode() == Mode::kIdle);
  neglected(now);
  poll_for(kLongGrace);
  pass(kShortGrace);
  CHECK(mode() == Mode::kIdle);
}

TEST_CASE_METHOD(FakeLane, "polls now and then leave a lane to the progress thread") {
  CHECK(poll_for(1s, 250us) == 0);
  CHECK(mode() == Mode::kIdle);
}

TEST_CASE_METHOD(FakeLane, "a poller pushes the watchdog about once in half a grace") {
  const unsigned pushes = poll_for(50 * kLongGrace);
  CHECK((pushes >= 99 && pushes <= 101));
}

TEST_CASE_METHOD(FakeLane, "the progress thread takes over within a grace of the last poll") {
  poll_for(GENERATE(10us, 700us, 1500us));
  pass(kLongGrace / 2 - 1us);
  CHECK(mode() == Mode::kPolled);
  pass(kLongGrace / 2 + 1us);
  CHECK(mode() == Mode::kIdle);
}

TEST_CASE_METHOD(FakeLane, "a watchdog that has been pushed since it fired changes nothing") {
  poll_for(10us);
  const base::Time fired = watchdog();
  poll_for(kLongGrace);
  watchdog_fired(fired);
  CHECK(mode() == Mode::kPolled);
}

TEST_CASE_METHOD(FakeLane, "a program that left work lying gets a short grace for a while") {
  neglected(now);
  poll_for(1ms);
  pass(kShortGrace);
  CHECK(mode() == Mode::kIdle);

  poll_for(kProbation);
  pass(kShortGrace);
  CHECK(mode() == Mode::kPolled);
}

TEST_CASE_METHOD(FakeLane, "long calls keep a polled lane, but do not take an idle one") {
  worked(now);
  CHECK(mode() == Mode::kIdle);
  poll_for(2us);
  for (int call = 0; call < 100; ++call) {
    pass(kLongGrace / 3);
    worked(now);
    if (is_poll_due(now)) polled(now);
  }
  CHECK(mode() == Mode::kPolled);
}

TEST_CASE_METHOD(FakeLane, "only its waiter takes a lane out of being waited on") {
  if (GENERATE(false, true)) poll_for(10us);
  waiter_sleeps(now);
  poll_for(10ms);
  worked(now);
  pass(1s);
  watchdog_fired(now);
  CHECK(mode() == Mode::kWaitedOn);

  waiter_wakes(now);
  CHECK(mode() == Mode::kPolled);
  pass(kLongGrace);
  CHECK(mode() == Mode::kIdle);
}

TEST_CASE_METHOD(FakeLane, "a waiter that wakes soon need not push the watchdog") {
  poll_for(10us);
  pass(kLongGrace * 3 / 4);
  waiter_sleeps(now);
  const base::Time before = watchdog();
  pass(100us);
  waiter_wakes(now);
  CHECK(watchdog() == before);
}

TEST_CASE_METHOD(FakeLane, "bursts of polls do not make a steady poller") {
  for (int burst = 0; burst < 20; ++burst) {
    poll_for(kSteady / 2);
    REQUIRE(!has_steady_poller(now));
    pass(2 * kLongestGap);
  }
  poll_for(2 * kSteady);
  CHECK(has_steady_poller(now));
  pass(2 * kLongestGap);
  CHECK(!has_steady_poller(now));
}

}  // namespace
}  // namespace progress
