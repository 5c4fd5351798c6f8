// Growing and shrinking an SRQ that is in use.
#include <set>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

TEST_CASE("an SRQ grows and shrinks around its buffers", "[SRQ-30][SRQ-32][SRQ-12]") {
  SrqFarm farm(1, 4);
  farm.stock(2);
  farm.deliver(0);
  std::set<Cookie> posted{0, 1};
  Cookie next = 2;
  for (const DAT_COUNT size : {100, 3, 37, 2, 2, 64}) {
    CAPTURE(size);
    must(dat_srq_resize(farm.srq, size));
    CHECK(farm.srq.query().max_recv_dtos == size);
    for (; posted.size() < static_cast<std::size_t>(size); ++next) {
      farm.srq.receive({}, next);
      posted.insert(next);
    }
    check_error(farm.srq.try_receive({}), DAT_INSUFFICIENT_RESOURCES);

    // Leaves one buffer on the SRQ and one completion on the EVD for the next resize.
    while (posted.size() > 2) {
      farm.clients[0].send({}, 0, DAT_COMPLETION_SUPPRESS_FLAG);
      REQUIRE(posted.erase(farm.received.success().user_cookie.as_64) == 1);
    }
    farm.received.await_queued(1);
    farm.srq.expect_counts(1, 2);
  }
}

TEST_CASE("a refused SRQ resize changes nothing", "[SRQ-31][SRQ-E11][SRQ-E12]") {
  SrqFarm farm(1, 16);
  farm.stock(5);
  farm.deliver(0, 3);
  check_error(dat_srq_resize(farm.srq, 4), DAT_INVALID_STATE);
  for (const DAT_COUNT size : {0, -1, farm.server_ia.limits.max_recv_per_srq + 1}) {
    check_bad_argument(dat_srq_resize(farm.srq, size), 2);
  }
  must(dat_srq_set_lw(farm.srq, 7));
  check_error(dat_srq_resize(farm.srq, 6), DAT_INVALID_STATE);
  CHECK(farm.srq.query().max_recv_dtos >= 16);
  farm.srq.expect_counts(2, 5);

  must(dat_srq_resize(farm.srq, 7));
  must(dat_srq_set_lw(farm.srq, DAT_SRQ_LW_DEFAULT));
  must(dat_srq_resize(farm.srq, 5));
  farm.deliver(0, 2);
  std::set<Cookie> cookies;
  for (int i = 0; i < 5; ++i) cookies.insert(farm.received.success().user_cookie.as_64);
  CHECK(cookies == std::set<Cookie>{0, 1, 2, 3, 4});
}

TEST_CASE("one thread resizes an SRQ while another refills it", "[SRQ-30][THR-1]") {
  constexpr DAT_COUNT kPosted = 16;
  SrqFarm farm(2, kPosted);
  farm.stock(kPosted);
  const auto resize = [&](int turn) { must(dat_srq_resize(farm.srq, kPosted + turn * 61 % 500)); };
  while_disturbed(resize, [&] {
    for (std::size_t lap = 0; lap < scaled(1000, 20); ++lap) {
      for (int i = 0; i < kPosted; ++i) farm.clients[i % 2].send({});
      unsigned cookies = 0;
      for (int i = 0; i < kPosted; ++i) cookies |= 1U << farm.received.success().user_cookie.as_64;
      expect(cookies == (1U << kPosted) - 1, "each cookie comes back once a lap");
      for (int i = 0; i < kPosted; ++i) {
        farm.clients[i % 2].requests.success();
        farm.srq.receive({}, i);
      }
    }
  });
}

}  // namespace
}  // namespace test
