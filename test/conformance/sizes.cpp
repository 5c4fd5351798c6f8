// Every kind of transfer at every size, alignment and segment layout.
#include <algorithm>
#include <random>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

enum class Kind { kSend, kWrite, kRead };

constexpr std::size_t kGuard = 64;

/// Segments of one message, cut from `memory` with a guard before, between and after.
class Layout {
 public:
  Layout(const Region& memory, std::size_t size, std::size_t segments, std::mt19937& random) {
    std::size_t offset = 0;
    for (std::size_t left = size; segments > 0; --segments) {
      const std::size_t length = segments == 1 ? left : random() % (left + 1);
      const std::size_t gap = kGuard + random() % kGuard;
      guards_.push_back(memory.part(offset, gap));
      segments_.push_back(memory.part(offset + gap, length));
      offset += gap + length;
      left -= length;
    }
    guards_.push_back(memory.part(offset, kGuard));
    std::shuffle(segments_.begin(), segments_.end(), random);
  }

  ~Layout() {
    for (const Region& segment : segments_) segment.wipe();
  }

  void fill(std::uint64_t seed) const {
    std::size_t position = 0;
    for (const Region& segment : segments_) position += segment.fill(seed, position).size;
  }

  bool holds(std::uint64_t seed) const {
    std::size_t position = 0;
    for (const Region& segment : segments_) {
      if (!segment.holds(seed, position)) return false;
      position += segment.size;
    }
    return std::all_of(guards_.begin(), guards_.end(), [](const Region& g) { return g.blank(); });
  }

  Iov iov() const { return segments_; }
  DAT_RMR_TRIPLET remote() const { return segments_.front().remote(); }

 private:
  std::vector<Region> segments_;
  std::vector<Region> guards_;
};

/// Moves checked messages over endpoints that take as many segments as the IA allows.
class Mover {
 public:
  Mover(Kind kind, std::size_t largest) : kind_(kind) {
    const DAT_IA_ATTR& limits = client_ia_.limits;
    DAT_EP_ATTR attr = client_ia_.ep_attr();
    attr.max_recv_iov = attr.max_request_iov = limits.max_iov_segments_per_dto;
    client_ = client_ia_.ep({.attr = &attr});
    server_ = server_ia_.ep({.attr = &attr});
    connect(client_, server_);
    most_segments = kind == Kind::kRead    ? limits.max_iov_segments_per_rdma_read
                    : kind == Kind::kWrite ? limits.max_iov_segments_per_rdma_write
                                           : limits.max_iov_segments_per_dto;
    const std::size_t room = largest + 2 * kGuard * (most_segments + 1) + 4096;
    near_ = client_.region(room);
    far_ = server_.region(room);
  }

  /// `skew` shifts the remote buffer against the local one.
  void move(std::size_t size, std::size_t local_segments, std::size_t remote_segments = 1,
            std::size_t skew = 0) {
    CAPTURE(kind_, size, local_segments, remote_segments, skew);
    const Layout near(near_, size, local_segments, random);
    const Layout far(far_.from(skew), size, kind_ == Kind::kSend ? remote_segments : 1, random);
    const std::uint64_t seed = random();
    (kind_ == Kind::kRead ? far : near).fill(seed);
    server_.receive(kind_ == Kind::kSend ? far.iov() : Iov());
    if (kind_ == Kind::kWrite) client_.write(near.iov(), far.remote());
    if (kind_ == Kind::kRead) client_.read(near.iov(), far.remote());
    // After RDMA, an empty message tells the target that it is over.
    if (kind_ == Kind::kSend) client_.send(near.iov());
    client_.requests.expect_done(0, size);
    if (kind_ != Kind::kSend) client_.send({}, 0, DAT_COMPLETION_SUPPRESS_FLAG);
    server_.receives.expect_done(0, kind_ == Kind::kSend ? size : 0);
    REQUIRE(near.holds(seed));
    REQUIRE(far.holds(seed));
  }

  std::mt19937 random{1};
  std::size_t most_segments;

 private:
  Kind kind_;
  Ia client_ia_;
  Ia server_ia_;
  Ep client_;
  Ep server_;
  Region near_;
  Region far_;
};

Kind every_kind() { return GENERATE(Kind::kSend, Kind::kWrite, Kind::kRead); }

TEST_CASE("every small size arrives exactly", "[DTO-6][DTO-9]") {
  Mover mover(every_kind(), 600);
  const std::size_t step = 600 / scaled(600, 80);
  for (std::size_t size = 0; size <= 600; size += step) mover.move(size, 1);
}

TEST_CASE("sizes around every power of two arrive exactly", "[DTO-6][DTO-9]") {
  const std::size_t largest = scaled(8 * kMiB, kMiB);
  Mover mover(every_kind(), largest + 1);
  for (std::size_t power = 512; power <= largest; power *= 2) {
    for (const std::size_t size : {power - 1, power, power + 1, power / 4 * 3}) mover.move(size, 1);
  }
}

TEST_CASE("a transfer of many megabytes arrives exactly", "[DTO-9]") {
  const std::size_t size = scaled(64 * kMiB, 4 * kMiB) + 13;
  Mover mover(every_kind(), size);
  mover.move(size, std::min<std::size_t>(mover.most_segments, 3), 2);
}

TEST_CASE("any distance between source and destination works", "[DTO-6]") {
  Mover mover(every_kind(), 70'000);
  for (std::size_t i = 0; i < scaled(128, 8); ++i) mover.move(70'000 - i, 1, 1, i * 33 % 4096);
}

TEST_CASE("the two sides' segment layouts are independent", "[DTO-11][DTO-8]") {
  Mover mover(every_kind(), kMiB);
  mover.move(10'000, mover.most_segments, mover.most_segments);
  for (std::size_t i = 0; i < scaled(300, 20); ++i) {
    const std::size_t size = mover.random() % (std::size_t{2} << mover.random() % 20);
    const std::size_t local_segments = 1 + mover.random() % mover.most_segments;
    mover.move(size, local_segments, 1 + mover.random() % mover.most_segments);
  }
}

TEST_CASE("a stream of mixed sizes crosses between two processes both ways", "[ORD-1][MSG-1]") {
  constexpr std::size_t kWindow = 16;
  constexpr std::size_t kSlot = 256 * kKiB;
  const std::size_t count = scaled(4000, 100);
  const auto length = [](Cookie i) { return i * 2654435761 % (kSlot >> i * 7 % 18); };
  const bool polling = GENERATE(true, false);
  const auto next = [&](const Evd& evd, Cookie i) {
    const Completion done =
        (polling ? evd.spin() : evd.next()).event_data.dto_completion_event_data;
    expect(done.status == DAT_DTO_SUCCESS && done.user_cookie.as_64 == i, "it succeeds in order");
    expect(done.transfered_length == length(i), "it has its length");
  };
  // Receives are posted two windows ahead, so no message can come before its own.
  const auto exchange = [&](const Ep& ep, const Channel& other) {
    const Region inbox = ep.region(2 * kWindow * kSlot);
    const Region outbox = ep.region(kWindow * kSlot);
    const auto in = [&](Cookie i) { return inbox.slot(i % (2 * kWindow), kSlot); };
    const auto out = [&](Cookie i) { return outbox.slot(i % kWindow, kSlot).first(length(i)); };
    for (Cookie i = 0; i < 2 * kWindow; ++i) ep.receive(in(i), i);
    other.signal();
    other.await();
    for (Cookie i = 0; i < kWindow; ++i) ep.send(out(i).fill(i), i);
    for (Cookie i = 0; i < count; ++i) {
      next(ep.receives, i);
      expect(in(i).first(length(i)).holds(i), "the message is intact");
      ep.receive(in(i), i + 2 * kWindow);
      next(ep.requests, i);
      if (i + kWindow < count) ep.send(out(i + kWindow).fill(i + kWindow), i + kWindow);
    }
    other.signal();
    other.await();
  };
  RemotePair p(exchange);
  exchange(p.ep, p.peer);
  p.peer.join();
}

}  // namespace
}  // namespace test
