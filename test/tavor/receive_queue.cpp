// The shared receive queue: its indexed list, parking, lending and resizing.
#include "test/support/catch.hpp"
#include "test/tavor/rig.hpp"

namespace tavor::rig {
namespace {

/// Two endpoints on one queue of four, each with its own completion queue.
struct Shared {
  Shared() {
    for (int i = 0; i < 2; ++i) {
      eps[i] = std::make_unique<Endpoint>(adapter, cqs[i], cqs[i], QueuePair::Shape{1, 1}, &srq);
      links[i].join(*eps[i]);
    }
  }
  void stock(std::initializer_list<uint64_t> cookies) {
    for (const uint64_t cookie : cookies) REQUIRE(post_receive(srq, cookie));
  }
  bool counts_are(uint32_t available, uint32_t outstanding) const {
    return srq.available() == available && srq.outstanding() == outstanding;
  }
  Completions deliver_all() {
    while (links[0].deliver()) {
    }
    return cqs[0].poll();
  }

  Adapter adapter;
  Cq cqs[2]{Cq(adapter), Cq(adapter)};
  Srq srq{adapter, 4, 2};
  FakeLink links[2];
  std::unique_ptr<Endpoint> eps[2];
};

TEST_CASE_METHOD(Shared, "shared receives finish in any order and name who took them") {
  stock({0, 1, 2, 3});
  eps[0]->claim_receive();
  for (uint64_t cookie = 4; cookie < 20; ++cookie) {
    CHECK(links[1].deliver());
    CHECK(!post_receive(srq, cookie));
    CHECK(cqs[1].front()->cookie.handle == eps[1].get());
    CHECK(cqs[1].poll() == Completions{{cookie - 3}});
    stock({cookie});
  }
  CHECK(links[0].deliver());
  CHECK(cqs[0].front()->cookie.handle == eps[0].get());
  CHECK(cqs[0].poll() == Completions{{0}});
}

TEST_CASE_METHOD(Shared, "a dying endpoint returns only the receive that it took") {
  stock({0, 1, 2});
  eps[1]->claim_receive();
  GENERATE(true, false) ? eps[1]->disconnect() : eps[1].reset();
  CHECK(counts_are(2, 3));
  CHECK(cqs[1].poll() == Completions{{0, Status::kFlushed}});
  CHECK(deliver_all() == Completions{{1}, {2}});
}

TEST_CASE_METHOD(Shared, "parked links get receives in turn") {
  for (FakeLink& link : links) {
    link.messages_waiting = 2;
    link.receives_ready();
  }
  stock({0, 1, 2, 3});
  CHECK(cqs[0].poll() == Completions{{0}, {2}});
  CHECK(cqs[1].poll() == Completions{{1}, {3}});
}

TEST_CASE_METHOD(Shared, "a link that ends while parked is not woken") {
  links[0].messages_waiting = 1;
  links[0].receives_ready();
  eps[0]->disconnect();
  stock({0});
  CHECK(counts_are(1, 1));
}

TEST_CASE_METHOD(Shared, "a resize keeps receives that wait or are filled or are not yet polled") {
  const uint32_t capacity = GENERATE(3U, 4U, 9U);
  const Segment segment{0x1000, 5, 7};
  stock({0, 1});
  post_receive(srq, 2, {segment, segment});
  links[0].deliver();
  const Entry* filling = eps[1]->claim_receive();

  srq.resize(capacity, 2);
  CHECK(counts_are(1, 3));
  for (uint64_t cookie = 3; cookie < capacity; ++cookie) stock({cookie});
  CHECK(!post_receive(srq, 99));
  CHECK(eps[1]->claim_receive() == filling);
  const Entry* moved = eps[0]->claim_receive();
  CHECK(moved->cookie.value == 2);
  CHECK(moved->segments().size() == 2);
  CHECK(moved->segments().back().key == segment.key);

  links[1].deliver();
  CHECK(cqs[1].poll() == Completions{{1}});
  CHECK(deliver_all().size() == capacity - 1);
  CHECK(counts_are(0, 0));
}

TEST_CASE("the lists of a freed shared queue are reaped with their completions") {
  Adapter adapter;
  Cq cq(adapter);
  {
    Srq srq(adapter, 2, 1);
    FakeLink link;
    Endpoint ep(adapter, cq, cq, {1, 1}, &srq);
    link.join(ep);
    for (const uint64_t cookie : {0, 1}) {
      srq.resize(2, 1);
      post_receive(srq, cookie);
      link.deliver();
    }
  }
  CHECK(adapter.lists_to_reap() == 2);
  CHECK(cq.poll() == Completions{{0}, {1}});
  CHECK(adapter.lists_to_reap() == 0);
}

TEST_CASE_METHOD(Shared, "lent receives stay available and come back in order") {
  stock({0, 1, 2, 3});
  Entry* lent[] = {srq.lend(), srq.lend(), srq.lend()};
  CHECK(counts_are(4, 4));
  if (GENERATE(true, false)) srq.resize(4, 2);
  CHECK(eps[1]->claim_lent(*lent[1]));
  eps[1]->received(0, false);
  CHECK(counts_are(3, 4));
  srq.give_back(*lent[2]);
  srq.give_back(*lent[0]);
  CHECK(counts_are(3, 4));
  CHECK(deliver_all() == Completions{{0}, {2}, {3}});
  CHECK(cqs[1].poll() == Completions{{1}});
  CHECK(counts_are(0, 0));
}

TEST_CASE_METHOD(Shared, "the low watermark fires once and only below the mark") {
  unsigned fired = 0;
  stock({0, 1, 2});
  srq.watch_low(2, [&] { ++fired; });
  for (const unsigned expected : {0, 1, 1}) {
    links[0].deliver();
    CHECK(fired == expected);
  }
  srq.watch_low(1, [&] { ++fired; });
  CHECK(fired == 2);
}

TEST_CASE_METHOD(Shared, "a withheld claim takes one receive and is flushed") {
  stock({0, 1});
  eps[0]->watch_claims = true;
  eps[0]->accepts_claims = false;
  CHECK((!links[0].deliver() && !links[0].deliver()));
  CHECK(counts_are(1, 2));
  eps[0]->disconnect();
  CHECK(cqs[0].poll() == Completions{{0, Status::kFlushed}});
}

}  // namespace
}  // namespace tavor::rig
