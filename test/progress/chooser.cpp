// Picking a way to move bytes, against a clock that the test keeps.
#include "provider/memory/chooser.hpp"

#include <random>
#include <utility>
#include <vector>

#include "test/support/catch.hpp"

namespace {

using memory::Chooser;

constexpr uint32_t kLap = 1000;
constexpr unsigned kLongRun = 20 * Chooser::kLongestTerm;

/// Each way takes so many nanoseconds for a byte.
struct Traffic {
  explicit Traffic(std::vector<double> way_costs, unsigned settling = 1)
      : costs(std::move(way_costs)), chooser(costs.size(), kLap, settling) {}

  void send(uint32_t bytes, double pause = 0) {
    now += base::Duration(static_cast<int64_t>(bytes * costs[chooser.way()] + pause));
    chooser.moved(bytes, [this] {
      ++clock_reads;
      return now;
    });
  }
  /// Runs some laps, and says what part of them went by `way`.
  double share_of(unsigned way, unsigned laps, auto pause) {
    double count = 0;
    for (unsigned lap = 0; lap < laps; ++lap) {
      count += chooser.way() == way;
      send(kLap, pause());
    }
    return count / laps;
  }
  double share_of(unsigned way, unsigned laps) {
    return share_of(way, laps, [] { return 0.0; });
  }

  std::vector<double> costs;
  Chooser chooser;
  base::Time now;
  unsigned clock_reads = 0;
};

TEST_CASE("the fastest way is found in the first review, and the others then cost little") {
  const unsigned fastest = GENERATE(0U, 1U, 2U, 3U);
  Traffic traffic({3, 2.5, 4, 2});
  traffic.costs[fastest] = 1;
  traffic.share_of(0, 4 * (Chooser::kTimedLaps + 1));
  CHECK(traffic.share_of(fastest, Chooser::kShortestTerm / 2) == 1);
  const double share = traffic.share_of(fastest, kLongRun);
  CHECK(share > 0.99);
  CHECK(share < 1);
}

TEST_CASE("a way that is hardly faster does not displace the plain one") {
  CHECK(Traffic({1, 0.99}).share_of(0, kLongRun) > 0.99);
}

TEST_CASE("ways that are equally fast do not keep the reviews coming") {
  std::mt19937 dice(1);
  std::uniform_real_distribution jitter(0.0, kLap / 20.0);
  CHECK(Traffic({1.2, 1, 1}).share_of(0, kLongRun, [&] { return jitter(dice); }) < 0.005);
}

TEST_CASE("a way is not charged for what the one before has left") {
  constexpr unsigned kSettling = 4;
  Traffic traffic({2, 1}, kSettling);
  unsigned way = 0;
  unsigned laps = 0;
  const auto pause = [&] {
    if (std::exchange(way, traffic.chooser.way()) != traffic.chooser.way()) laps = 0;
    return way == 1 && laps++ < kSettling ? 2.5 * kLap : 0;
  };
  CHECK(traffic.share_of(1, kLongRun, pause) > 0.99);
}

TEST_CASE("a way that is far slower is given up before it has settled") {
  constexpr unsigned kSettling = 4;
  Traffic traffic({1, 3}, kSettling);
  traffic.share_of(0, kSettling + Chooser::kTimedLaps);
  CHECK(traffic.share_of(1, Chooser::kShortestTerm) * Chooser::kShortestTerm == 2);
}

TEST_CASE("messages that go together are timed together") {
  constexpr unsigned kBatch = 3;
  Traffic traffic({2, 1});
  unsigned by_fastest = 0;
  for (unsigned batch = 0; batch < kLongRun; ++batch) {
    by_fastest += traffic.chooser.way() == 1;
    traffic.chooser.count((kBatch - 1) * kLap);
    traffic.send(kLap, (kBatch - 1) * kLap * traffic.costs[traffic.chooser.way()]);
  }
  CHECK(traffic.clock_reads == kLongRun);
  CHECK(by_fastest > 0.99 * kLongRun);
}

TEST_CASE("a change in the winner's speed brings a review soon") {
  Traffic traffic({1, 2});
  traffic.share_of(0, kLongRun);
  traffic.costs[0] = 4;
  traffic.share_of(0, 2 * Chooser::kShortestTerm);
  CHECK(traffic.share_of(1, Chooser::kLongestTerm) > 0.95);
}

TEST_CASE("a loser that has become the fastest is found within a term") {
  Traffic traffic({1, 2});
  traffic.share_of(0, kLongRun);
  traffic.costs[1] = 0.5;
  traffic.share_of(0, Chooser::kLongestTerm + Chooser::kShortestTerm);
  CHECK(traffic.share_of(1, Chooser::kLongestTerm) > 0.95);
}

TEST_CASE("an interrupted lap decides nothing") {
  const unsigned fastest = GENERATE(0U, 1U);
  const unsigned first = GENERATE(range(0U, Chooser::kTimedLaps + 1));
  Traffic traffic({2, 2});
  traffic.costs[fastest] = 1;
  unsigned lap = first;
  const auto pause = [&] { return lap++ % (Chooser::kTimedLaps + 1) == 0 ? 1e6 : 0; };
  CHECK(traffic.share_of(fastest, kLongRun, pause) > 0.99);
}

TEST_CASE("traffic that is too uneven to time mostly goes the plain way") {
  std::mt19937 dice(1);
  std::exponential_distribution pauses(1e-6);
  CHECK(Traffic({1, 1, 1, 1}).share_of(0, kLongRun, [&] { return pauses(dice); }) > 0.7);
}

TEST_CASE("the clock is read once a lap, and a long message is one lap") {
  Traffic traffic({2, 1});
  for (unsigned message = 0; message < 100; ++message) traffic.send(kLap / 10);
  CHECK(traffic.clock_reads == 10);
  for (unsigned message = 0; message < 10; ++message) traffic.send((message + 1) << 20);
  CHECK(traffic.clock_reads == 20);
  CHECK(traffic.chooser.way() == 1);
}

}  // namespace
