// When idle threads spin and yield, on a clock that the test turns.
#include "provider/progress/back_off.hpp"

#include <array>

#include "provider/progress/crowd.hpp"
#include "test/support/catch.hpp"

namespace progress {
namespace {

using namespace std::chrono_literals;

constexpr base::Time kNow = base::Time{} + 1h;
constexpr Yield kNobodyRan{false, 200ns, kNow};
constexpr Yield kPeerRan{true, 3us, kNow};
constexpr Yield kSliceLost{true, 3ms, kNow};

uint32_t polls_until_yield(PollBackOff& back_off) {
  uint32_t polls = 1;
  while (!back_off.should_yield(polls)) ++polls;
  return polls;
}

TEST_CASE("a poller whose polls are slow yields in time, and only if they find nothing") {
  PollBackOff back_off;
  back_off.checked_in(kNow, false);
  back_off.checked_in(kNow + PollBackOff::kLongestSpin / 2, true);
  CHECK_FALSE(back_off.should_yield(1));
  back_off.checked_in(kNow + PollBackOff::kLongestSpin, true);
  CHECK(back_off.should_yield(1));
  CHECK_FALSE(back_off.should_yield(1));
  back_off.checked_in(kNow + 1s, false);
  CHECK_FALSE(back_off.should_yield(1));
}

TEST_CASE("a poller yields often only while that lets others run briefly") {
  PollBackOff back_off;
  CHECK(polls_until_yield(back_off) == PollBackOff::kLongestInterval);
  back_off.yielded(kPeerRan);
  CHECK(polls_until_yield(back_off) == PollBackOff::kShortestInterval);
  back_off.yielded(kNobodyRan);
  CHECK(polls_until_yield(back_off) == 2 * PollBackOff::kShortestInterval);
  for (int yields = 0; yields < 20; ++yields) back_off.yielded(kNobodyRan);
  CHECK(polls_until_yield(back_off) == PollBackOff::kLongestInterval);

  back_off.yielded(kPeerRan);
  back_off.yielded(kSliceLost);
  CHECK(polls_until_yield(back_off) == PollBackOff::kLongestInterval);
}

TEST_CASE("a waiter whose spins are in vain only probes, until one pays") {
  WaitBackOff back_off;
  unsigned spins = 0;
  for (unsigned wait = 0; wait < 10 * WaitBackOff::kSpinProbe; ++wait) {
    spins += back_off.should_spin();
    back_off.spin_wasted();
  }
  CHECK(spins == WaitBackOff::kWastedSpinsAllowed + 9);
  back_off.spin_paid();
  CHECK(back_off.should_spin());
}

TEST_CASE("a waiter does not spin while others want its core") {
  WaitBackOff back_off;
  back_off.yielded(kNobodyRan);
  CHECK(back_off.should_spin());
  for (unsigned wait = 0; wait < 2 * WaitBackOff::kSpinProbe; ++wait) {
    back_off.yielded(kPeerRan);
    CHECK(!back_off.should_spin());
    back_off.spin_wasted();
  }
}

TEST_CASE("a waiter that loses time slices yields ever more seldom") {
  WaitBackOff back_off;
  CHECK(back_off.should_yield(kNow, base::kNever));
  CHECK(!back_off.should_yield(kNow, kNow + 100us));
  back_off.yielded(kSliceLost);
  CHECK(!back_off.should_yield(kNow, base::kNever));
  CHECK(back_off.should_yield(kNow + 2ms, base::kNever));
  for (int yields = 0; yields < 20; ++yields) back_off.yielded(kSliceLost);
  CHECK(!back_off.should_yield(kNow + 900ms, base::kNever));
  CHECK(back_off.should_yield(kNow + WaitBackOff::kLongestYieldPause, base::kNever));
}

TEST_CASE("a waiter whose lost time went to a crowd of peers goes on yielding") {
  WaitBackOff back_off;
  for (int yields = 0; yields < 20; ++yields) back_off.yielded(kSliceLost);
  back_off.forgive_yields();
  CHECK(back_off.should_yield(kNow, base::kNever));
}

TEST_CASE("a crowd is many peers for each core, all of them heard of late") {
  Crowd crowd(2);
  std::array<uint32_t, size_t{2} * Crowd::kPeersOfACore> peers{};
  CHECK(!crowd.is_there(kNow));
  for (int message = 0; message < 100; ++message) crowd.heard(peers.front());
  CHECK(!crowd.is_there(kNow));
  for (uint32_t& peer : peers) crowd.heard(peer);
  CHECK(crowd.is_there(kNow));
  CHECK(crowd.is_there(kNow + Crowd::kPeriod));
  CHECK(!crowd.is_there(kNow + 2 * Crowd::kPeriod));
  for (uint32_t& peer : peers) crowd.heard(peer);
  CHECK(!crowd.is_there(kNow + 1h));
}

}  // namespace
}  // namespace progress
