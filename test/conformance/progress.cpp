// What a program sees when it watches memory and makes no call.
#include <sched.h>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

void spin_until(const std::function<bool()>& condition, Where where = Where()) {
  const Stopwatch watch;
  for (unsigned turn = 1; !condition(); ++turn) {
    if (turn % 4096 != 0) continue;
    expect(!watch.expired(), "the data lands", where);
    sched_yield();
  }
}

/// Makes the library believe that the program will keep polling.
void poll_busily(const Ep& ep) {
  for (int i = 0; i < 2000; ++i) ep.requests.expect_empty();
}

TEST_CASE("RDMA reaches a process that makes no call", "[RDMA-5][CL-6]") {
  const bool polled_before = GENERATE(false, true);
  constexpr std::size_t kSize = 5 * kMiB;
  RemotePair p([&](const Ep& ep, const Channel& parent) {
    const Region target = ep.region(kSize);
    if (polled_before) poll_busily(ep);
    parent.put(target.remote());
    parent.await();
    CHECK(target.holds(kSize));
  });
  const auto whole = p.peer.get<DAT_RMR_TRIPLET>();
  const Region source = p.ep.region(kSize);
  const Region landing = p.ep.region(kSize);
  for (const std::size_t size : {std::size_t{1}, 4 * kKiB, 100 * kKiB, kSize}) {
    DAT_RMR_TRIPLET remote = whole;
    remote.segment_length = size;
    p.ep.write(source.first(size).fill(size), remote, 0);
    p.ep.read(landing, remote, 1);
    CHECK(p.ep.requests.expect_settled(2) == 2);
    CHECK(landing.first(size).holds(size));
  }
  p.peer.signal();
  p.peer.join();
}

TEST_CASE("posts go out though their process makes no further call", "[CL-6]") {
  const std::size_t size = GENERATE(8, 2 * kMiB);
  constexpr std::size_t kCount = 20;
  RemotePair p([&](const Ep& ep, const Channel& parent) {
    const Region message = ep.region(size).fill(1);
    parent.await();
    poll_busily(ep);
    for (Cookie i = 0; i < kCount; ++i) ep.send(message, i, DAT_COMPLETION_SUPPRESS_FLAG);
    parent.await();
  });
  const Region inbox = p.ep.region(size);
  for (Cookie i = 0; i < kCount; ++i) p.ep.receive(inbox, i);
  p.peer.signal();
  CHECK(p.ep.receives.expect_settled(kCount) == kCount);
  CHECK(inbox.holds(1));
  p.peer.signal();
  p.peer.join();
}

TEST_CASE("a waiting message lands in a receive posted with no further call", "[CL-1][CL-5]") {
  const std::size_t size = GENERATE(8, 2 * kMiB);
  Pair p;
  p.server_ia.require("waits_for_receive");
  const Region inbox = p.server.region(size);
  p.client.send(p.client.region(size).fill(1));
  sleep_for(moment());
  p.server.receive(inbox);
  eventually([&] { return inbox.holds(1); });
}

TEST_CASE("a connection completes while both sides are elsewhere", "[CL-6]") {
  Child acceptor([](const Channel& parent) {
    Ia ia;
    const Ep ep = ia.ep();
    const Region inbox = ep.region(8);
    ep.receive(inbox);
    parent.put(ia.listener().service);
    must(ep.try_accept(ia.listener().requests.expect_request()));
    parent.signal();
    parent.await();
    eventually([&] { return inbox.holds(1); });
  });
  Ia ia;
  const Ep ep = ia.ep();
  must(ep.try_connect(acceptor.get<Service>()));
  acceptor.await();
  ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  ep.send(ep.region(8).fill(1));
  acceptor.signal();
  acceptor.join();
}

/// Ping-pong in which each side learns of a message by spinning on its end.
class TailGame {
 public:
  enum class Mode { kSend, kWrite, kWriteWord };

  TailGame(Mode mode, std::size_t size, const Ep& ep, const Channel& other)
      : mode_(mode), ep_(ep), outbox_(ep.region(size)) {
    // Odd addresses, but for the word, which programs align.
    const std::size_t skew = mode == Mode::kWriteWord ? 4 : 3;
    inbox_ = ep.region(size + skew).from(skew);
    if (mode_ == Mode::kSend) ep_.receive(inbox_);
    other.put(inbox_.remote());
    target_ = other.get<DAT_RMR_TRIPLET>();
  }

  void serve(Cookie round) const {
    outbox_.fill(round);
    mode_ == Mode::kSend ? ep_.send(outbox_, round) : ep_.write(outbox_, target_, round);
  }

  void collect(Cookie round) const {
    if (mode_ == Mode::kWriteWord) {
      collect_word(round);
    } else {
      spin_until([&] { return inbox_.peek(inbox_.size - 1) != 0; });
    }
    expect(inbox_.holds(round), "all of the message is there once its tail is");
    // A device that stores a byte twice would undo this, and be caught below or next round.
    inbox_.wipe();
    if (mode_ == Mode::kSend) {
      expect(ep_.receives.poll().has_value(), "the completion is ready once the tail has landed");
      ep_.receive(inbox_);
    }
    expect(inbox_.blank(), "no byte is stored twice");
  }

  void await_served(Cookie round) const { ep_.requests.expect_done(round); }

 private:
  void collect_word(Cookie round) const {
    const std::size_t last = inbox_.size - 4;
    std::uint32_t seen = 0;
    spin_until([&] { return (seen = inbox_.peek_word(last)) != 0; });
    expect(Region{reinterpret_cast<std::uint8_t*>(&seen), 4}.holds(round, last), "a word is whole");
  }

  Mode mode_;
  Ep ep_;
  Region outbox_;
  Region inbox_;
  DAT_RMR_TRIPLET target_{};
};

void play(TailGame::Mode mode, std::size_t size) {
  CAPTURE(size);
  Ia().require("tail_lands_last");
  const std::size_t rounds = scaled(size < 100 * kKiB ? 60 : 12, 3);
  RemotePair p([&](const Ep& ep, const Channel& parent) {
    const TailGame game(mode, size, ep, parent);
    for (Cookie round = 0; round < rounds; ++round) {
      game.collect(round);
      if (round > 0) game.await_served(round - 1);
      game.serve(round);
    }
    parent.await();
  });
  const TailGame game(mode, size, p.ep, p.peer);
  for (Cookie round = 0; round < rounds; ++round) {
    game.serve(round);
    game.collect(round);
    game.await_served(round);
  }
  p.peer.signal();
  p.peer.join();
}

TEST_CASE("a message's last byte lands last and its completion is ready", "[CL-5][ORD-7]") {
  play(TailGame::Mode::kSend, GENERATE(1, 61, 4099, 70'001, kMiB + 5));
}

TEST_CASE("a write's last byte lands last and only once", "[CL-4][ORD-7]") {
  play(TailGame::Mode::kWrite, GENERATE(1, 61, 4099, 70'001, kMiB + 5));
}

TEST_CASE("a write's last aligned word lands whole", "[CL-4]") {
  play(TailGame::Mode::kWriteWord, GENERATE(4, 64, 8196, 65'540, kMiB));
}

}  // namespace
}  // namespace test
