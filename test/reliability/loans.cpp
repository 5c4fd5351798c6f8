// Long payloads that their reader pulls out of the sender's own buffer.
#include <sys/uio.h>

#include <cstring>
#include <random>

#include "test/reliability/eviction.hpp"

namespace test {
namespace {

constexpr char kAlwaysPulls[] = "shm-indirect";
constexpr std::size_t kSize = 64 * kKiB;
constexpr std::uint64_t kSecret = 9;

enum class Kind { kSend, kWrite, kRead };

void require_pulls() {
  if (process_vm_readv(getpid(), nullptr, 0, nullptr, 0, 0) < 0) skip("pulls are forbidden here");
}

/// A transfer from the client to the server, held up in the middle of the server's copy.
struct StalledPull : Pair {
  explicit StalledPull(Kind its_kind) : Pair({}, {}, kAlwaysPulls), kind(its_kind) {
    require_pulls();
    eviction.emplace(sink);
    if (kind == Kind::kSend) server.receive(sink);
    if (kind == Kind::kSend) client.send(source);
    if (kind == Kind::kWrite) client.write(source, sink.remote());
    if (kind == Kind::kRead) server.read(sink, source.remote());
    eviction->await_fault();
  }
  const Evd& completions() const {
    return kind == Kind::kSend    ? server.receives
           : kind == Kind::kWrite ? client.requests
                                  : server.requests;
  }

  Kind kind;
  Mapping pages{kSize};
  Region source = client.region(kSize).fill(1);
  Region sink = server_ia.enroll(pages.data(), kSize);
  std::optional<Eviction> eviction;
};

Kind every_kind() { return GENERATE(Kind::kSend, Kind::kWrite, Kind::kRead); }

TEST_CASE("a source can be taken back in mid-pull, and its later bytes reach nobody") {
  StalledPull p(every_kind());
  const bool disconnects = GENERATE(false, true);
  CAPTURE(p.kind, disconnects);
  disconnects ? p.client.disconnect(DAT_CLOSE_ABRUPT_FLAG) : must(dat_lmr_free(p.source.lmr));
  p.source.fill(kSecret);
  p.eviction.reset();
  CHECK(p.completions().expect_settled(1) == 0);
  p.server.connection.expect_end();
  CHECK(p.sink.blank());
}

TEST_CASE("a pull survives the freeing of another region") {
  StalledPull p(every_kind());
  must(dat_lmr_free(p.client.region(8).lmr));
  p.eviction.reset();
  p.completions().expect_done(0, kSize);
  CHECK(p.sink.holds(1));
}

TEST_CASE("a graceful disconnect waits for a pull") {
  StalledPull p(every_kind());
  p.client.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  p.eviction.reset();
  p.completions().expect_done(0, kSize);
  CHECK(p.sink.holds(1));
  p.server.connection.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
}

constexpr std::size_t kQueued = 40;

/// Many transfers from the client to the server.
struct Queue : Pair {
  Queue() : Pair({}, {}, kAlwaysPulls) { require_pulls(); }

  /// What is posted meanwhile is pulled together. The server's lane is locked for that time.
  void hold_up(const std::function<void()>& post) const {
    const Eviction eviction(slow);
    client.write(source.first(kSize), slow.remote(), 0, DAT_COMPLETION_SUPPRESS_FLAG);
    eviction.await_fault();
    post();
  }

  Mapping pages{kSize};
  Region slow = server_ia.enroll(pages.data(), kSize);
  Region source = client.region(kQueued * kSize).fill(1);
  Region sink = server.region(kQueued * kSize);
};

TEST_CASE("transfers that are pulled together land in order, even on top of each other") {
  const Kind kind = every_kind();
  const std::size_t spread =
      GENERATE(std::size_t{1}, std::size_t{16}, kSize, (kQueued - 1) * kSize);
  CAPTURE(kind, spread);
  const Queue p;
  std::mt19937 dice(spread);
  std::vector<std::uint8_t> expected(p.sink.size);
  std::vector<Region> places;
  for (Cookie n = 0; n < kQueued; ++n) {
    const Region to = places.emplace_back(p.sink.part(dice() % spread, 16 * kKiB + dice() % 24));
    std::memcpy(&expected[to.data - p.sink.data], p.source.slot(n, kSize).data, to.size);
    if (kind == Kind::kSend) p.server.receive(to, n);
  }
  const auto post = [&] {
    for (Cookie n = 0; n < kQueued; ++n) {
      const Region from = p.source.slot(n, kSize).first(places[n].size);
      if (kind == Kind::kSend) p.client.send(from, n);
      if (kind == Kind::kWrite) p.client.write(from, places[n].remote(), n);
      if (kind == Kind::kRead) p.server.read(places[n], from.remote(), n);
    }
  };
  kind == Kind::kRead ? post() : p.hold_up(post);
  const Evd& done = kind == Kind::kRead ? p.server.requests : p.client.requests;
  for (Cookie n = 0; n < kQueued; ++n) done.expect_done(n, places[n].size);
  if (kind == Kind::kSend) {
    for (Cookie n = 0; n < kQueued; ++n) p.server.receives.expect_done(n, places[n].size);
  }
  // ThreadSanitizer cannot follow a completion through shared memory, but sees the target's lock.
  CHECK(p.server.state() == DAT_EP_STATE_CONNECTED);
  CHECK(std::memcmp(p.sink.data, expected.data(), expected.size()) == 0);
}

TEST_CASE("sends that outnumber their receives wait, in order") {
  const Cookie posted = GENERATE(0, 1, 2, 7);
  const Queue p;
  for (Cookie n = 0; n < posted; ++n) p.server.receive(p.sink.slot(n, kSize), n);
  p.hold_up([&] {
    for (Cookie n = 0; n < kQueued; ++n) p.client.send(p.source.slot(n, kSize), n);
  });
  for (Cookie n = 0; n < kQueued; ++n) {
    if (n >= posted) p.server.receive(p.sink.slot(n, kSize), n);
    p.server.receives.expect_done(n, kSize);
  }
  for (Cookie n = 0; n < kQueued; ++n) p.client.requests.expect_done(n, kSize);
  CHECK(p.sink.holds(1));
}

TEST_CASE("a forbidden write among others is blamed, and none after it lands") {
  constexpr Cookie kBad = 5;
  const Queue p;
  const Region forbidden =
      p.server.region(kSize, DAT_MEM_PRIV_REMOTE_READ_FLAG | DAT_MEM_PRIV_LOCAL_READ_FLAG);
  p.hold_up([&] {
    for (Cookie n = 0; n < kQueued; ++n) {
      const Region to = n == kBad ? forbidden : p.sink.slot(n, kSize);
      p.client.write(p.source.slot(n, kSize), to.remote(), n);
    }
  });
  for (Cookie n = 0; n < kBad; ++n) p.client.requests.expect_done(n, kSize);
  p.client.requests.expect_status(kBad, DAT_DTO_ERR_REMOTE_ACCESS);
  for (Cookie n = kBad + 1; n < kQueued; ++n) p.client.requests.expect_flushed(n);
  p.server.connection.expect_end();
  CHECK(p.sink.first(kBad * kSize).holds(1));
  CHECK(p.sink.from(kBad * kSize).blank());
  CHECK(forbidden.blank());
}

TEST_CASE("sources that are taken back in mid-pull leave their later bytes in no target") {
  constexpr Cookie kWrites = 8;
  const Queue p;
  const Mapping pages(kSize);
  const Region stalls = p.server_ia.enroll(pages.data(), kSize);
  std::optional<Eviction> eviction(stalls);
  p.hold_up([&] {
    for (Cookie n = 0; n < kWrites; ++n) {
      const Region to = n == kWrites / 2 ? stalls : p.sink.slot(n, kSize);
      p.client.write(p.source.slot(n, kSize), to.remote(), n);
    }
  });
  eviction->await_fault();
  must(dat_lmr_free(p.source.lmr));
  p.source.fill(kSecret);
  eviction.reset();
  const std::size_t done = p.client.requests.expect_settled(kWrites);
  p.server.connection.expect_end();
  CHECK(done < kWrites / 2);
  CHECK(p.sink.first(done * kSize).holds(1));
  CHECK(p.sink.from(done * kSize).blank());
  CHECK(stalls.blank());
}

}  // namespace
}  // namespace test
