// More peers than the shared-memory device polls in every round.
#include <fstream>
#include <list>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

struct Spoke {
  explicit Spoke(Ia& hub) : near(hub.ep()) { connect(far, near); }
  Ia ia;
  Ep far = ia.ep();
  Ep near;
  Region inbox = near.region(8);
  Region outbox = far.region(8);
};

struct Wheel {
  Wheel() {
    while (spokes.size() < 11) spokes.emplace_back(hub);
  }
  Ia hub;
  std::list<Spoke> spokes;
};

TEST_CASE_METHOD(Wheel, "each of many peers is heard by polls and by waits and with no call") {
  for (Cookie round = 0; round < scaled(30, 3); ++round) {
    for (const Spoke& spoke : spokes) {
      spoke.inbox.wipe();
      spoke.near.receive(spoke.inbox, round);
      spoke.far.send(spoke.outbox.fill(round), round);
      if (round % 3 == 2) eventually([&] { return spoke.inbox.peek(7) != 0; });
      const DAT_EVENT event = round % 3 ? spoke.near.receives.next() : spoke.near.receives.spin();
      CHECK(event.event_data.dto_completion_event_data.user_cookie.as_64 == round);
      CHECK(spoke.inbox.holds(round));
      spoke.far.requests.expect_done(round);
    }
    spokes.reverse();
  }
}

TEST_CASE_METHOD(Wheel, "busy peers do not starve a quiet one") {
  for (const Spoke& quiet : spokes) {
    quiet.near.receive({});
    quiet.far.send({}, 0, DAT_COMPLETION_SUPPRESS_FLAG);
    for (const Stopwatch watch; !quiet.near.receives.poll();) {
      REQUIRE(!watch.expired());
      for (const Spoke& busy : spokes) {
        if (&busy == &quiet) continue;
        busy.near.receive({});
        busy.far.send({});
        busy.near.receives.spin();
        busy.far.requests.spin();
      }
    }
  }
}

/// What this process's views of channels hold. Here each channel has two, one for each side.
std::size_t resident_in_channels() {
  std::size_t total = 0;
  bool in_channel = false;
  std::ifstream maps("/proc/self/smaps");
  for (std::string line; std::getline(maps, line);) {
    in_channel |= line.find("udapl-channel") != line.npos;
    if (line.starts_with("Rss:") && std::exchange(in_channel, false)) {
      total += std::stoul(line.substr(4)) * kKiB;
    }
  }
  return total;
}

TEST_CASE_METHOD(Wheel, "streams from many peers arrive, and only eight take a long ring") {
  constexpr std::size_t kSize = 5 * kMiB + 3;
  const Region sink = hub.region(kSize);
  for (const Spoke& spoke : spokes) {
    sink.wipe();
    spoke.near.receive(sink);
    spoke.far.send(spoke.far.region(kSize).fill(1));
    spoke.near.receives.expect_done(0, kSize);
    CHECK(sink.holds(1));
  }
  // One way of each channel is in use, and the slack is for its slots.
  const std::size_t most = 8 * (2 * kMiB) + (spokes.size() - 8) * (kMiB / 2) + 2 * kMiB;
  CHECK(resident_in_channels() <= 2 * most);
}

TEST_CASE_METHOD(Wheel, "the others are still heard as peers leave one by one") {
  while (!spokes.empty()) {
    const Ep left = spokes.front().near;
    spokes.pop_front();
    left.connection.expect_end();
    for (const Spoke& spoke : spokes) CHECK_NOTHROW(expect_working(spoke.far, spoke.near));
    spokes.reverse();
  }
}

}  // namespace
}  // namespace test
