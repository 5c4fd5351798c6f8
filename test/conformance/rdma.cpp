// RDMA write and read, and the checks that guard the target's memory.
#include "test/support/fixtures.hpp"

namespace test {
namespace {

/// Waits until the client's earlier writes are in place, on a device whose completions do not say.
void settle_writes(const Pair& p) {
  p.server.receive({});
  p.client.send({}, 0, DAT_COMPLETION_SUPPRESS_FLAG);
  p.server.receives.expect_done(0);
}

TEST_CASE("a write places its bytes and the target sees no event",
          "[RDMA-1][RDMA-5][DTO-9][CL-26]") {
  Pair p;
  const Region target = p.server.region(1000);
  p.server.receive(p.server.region(1000));
  p.client.write(p.client.region(100).fill(1), target.from(50).remote(), 9);

  CHECK(p.client.requests.expect_done(9, 100).ep_handle == p.client.handle);
  eventually([&] { return target.part(50, 100).holds(1); });
  CHECK(target.first(50).blank());
  CHECK(target.from(150).blank());
  p.server.receives.expect_quiet();
  p.server.requests.expect_empty();
  CHECK(p.server.buffers_held() == 1);
}

TEST_CASE("a write's completion means that the data is in place", "[CL-3]") {
  const std::size_t size = GENERATE(8, 3000, 100'000, 3 * kMiB);
  Pair p;
  p.client_ia.require("reports_remote_access");
  const Region target = p.server.region(size);
  const Region source = p.client.region(size);
  for (Cookie round = 0; round < (size < kMiB ? scaled(100, 4) : 4); ++round) {
    p.client.write(source.fill(round), target.remote(), round);
    p.client.requests.expect_done(round, size);
    expect(target.from(size - 8).holds(round, size - 8) && target.holds(round), "it has landed");
  }
}

TEST_CASE("a read fetches exactly the remote length", "[RDMA-2][RDMA-5][DTO-9][CL-26]") {
  Pair p;
  const Region source = p.server.region(1000).fill(1);
  const Region landing = p.client.region(1000, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
  p.client.read(landing, source.part(33, 100).remote(), 9);

  p.client.requests.expect_done(9, 100);
  CHECK(landing.first(100).holds(1, 33));
  CHECK(landing.from(100).blank());
  p.server.receives.expect_quiet();
  p.server.requests.expect_empty();
}

TEST_CASE("a read's buffer needs no remote privilege", "[RDMA-7]") {
  Pair p;
  const unsigned extra =
      p.client_ia.provider.rdma_write_for_rdma_read_req ? DAT_MEM_PRIV_REMOTE_WRITE_FLAG : 0;
  const Region landing = p.client.region(8, DAT_MEM_PRIV_LOCAL_WRITE_FLAG | extra);
  p.client.read(landing, p.server.region(8).fill(1).remote());
  p.client.requests.expect_done(0, 8);
  CHECK(landing.holds(1));
  CHECK((extra == 0 || p.client_ia.device() == "verbs"));
}

TEST_CASE("RDMA of no bytes completes", "[DTO-4][CL-26]") {
  Pair p;
  const Region target = p.server.region(8);
  p.client.write({}, target.remote(), 1);
  p.client.read({}, target.first(0).remote(), 2);
  p.client.requests.expect_done(1, 0);
  p.client.requests.expect_done(2, 0);
  CHECK(target.blank());
  expect_working(p.client, p.server);
}

TEST_CASE("the passive side may read and write first", "[CL-2]") {
  Pair p;
  const Region remote = p.client.region(64);
  const Region local = p.server.region(128);
  p.server.write(local.first(64).fill(1), remote.remote(), 0);
  p.server.read(local.from(64), remote.remote(), 1);
  CHECK(p.server.requests.expect_settled(2) == 2);
  CHECK(local.from(64).holds(1));
}

TEST_CASE("reads past the endpoint's limit are held back in order", "[RDMA-6]") {
  const DAT_COUNT limit = GENERATE(1, 4);
  constexpr std::size_t kCount = 48;
  constexpr std::size_t kSize = 9000;
  Ia client_ia;
  Ia server_ia;
  DAT_EP_ATTR attr = client_ia.ep_attr();
  attr.max_rdma_read_in = attr.max_rdma_read_out = limit;
  const Ep client = client_ia.ep({.attr = &attr});
  const Ep server = server_ia.ep({.attr = &attr});
  connect(client, server);

  const Region source = server.region(kCount * kSize).fill(1);
  const Region landing = client.region(kCount * kSize);
  for (Cookie i = 0; i < kCount; ++i) {
    client.read(landing.slot(i, kSize), source.slot(i, kSize).remote(), i);
  }
  CHECK(client.requests.expect_settled(kCount) == kCount);
  CHECK(landing.holds(1));
}

TEST_CASE("requests of every kind complete in posting order", "[ORD-3]") {
  constexpr std::size_t kCount = 60;
  Pair p;
  const Region remote = p.server.region(3 * kMiB);
  const Region local = p.client.region(3 * kMiB);
  const auto length = [](Cookie i) { return i % 4 == 0 ? kMiB / 2 : i; };
  for (Cookie i = 0; i < kCount; ++i) {
    const Region near = local.slot(i % 3, kMiB).first(length(i));
    const Region far = remote.slot(i % 3, kMiB).first(length(i));
    if (i % 3 == 0) {
      p.client.read(near, far.remote(), i);
    } else if (i % 3 == 1) {
      p.client.write(near, far.remote(), i);
    } else {
      p.server.receive(far);
      p.client.send(near, i);
    }
  }
  for (Cookie i = 0; i < kCount; ++i) p.client.requests.expect_done(i, length(i));
}

TEST_CASE("a receive completes after the writes posted before its send", "[ORD-4]") {
  const std::size_t size = GENERATE(8, 50'000, 4 * kMiB);
  Pair p;
  const Region target = p.server.region(size);
  const Region source = p.client.region(size);
  for (Cookie round = 0; round < 4; ++round) {
    p.client.write(source.fill(round), target.remote(), round);
    settle_writes(p);
    CHECK(target.holds(round));
    p.client.requests.expect_done(round);
  }
}

TEST_CASE("a read sees earlier writes and the last write wins", "[ORD-5]") {
  const std::size_t first = GENERATE(16, 2 * kMiB);
  const std::size_t second = GENERATE(16, 2 * kMiB);
  Pair p;
  const Region target = p.server.region(2 * kMiB);
  const Region landing = p.client.region(second);
  p.client.write(p.client.region(first).fill(1), target.remote(), 0);
  p.client.write(p.client.region(second).fill(2), target.remote(), 1);
  p.client.read(landing, target.first(second).remote(), 2);
  CHECK(p.client.requests.expect_settled(3) == 3);
  CHECK(landing.holds(2));
}

TEST_CASE("a fenced request waits for earlier reads", "[FLAG-5]") {
  constexpr std::size_t kSize = 2 * kMiB;
  Pair p;
  const Region source = p.server.region(kSize).fill(1);
  const Region relay = p.client.region(kSize);
  const Region inbox = p.server.region(64);
  p.server.receive(inbox);

  p.client.read(relay, source.remote(), 0);
  SECTION("a send forwards what was read") {
    p.client.send(relay.from(kSize - 64), 1, DAT_COMPLETION_BARRIER_FENCE_FLAG);
    p.server.receives.expect_done(0, 64);
    CHECK(inbox.holds(1, kSize - 64));
  }
  SECTION("a write does not spoil what is being read") {
    p.client.write(p.client.region(64).fill(2), source.from(kSize - 64).remote(), 1,
                   DAT_COMPLETION_BARRIER_FENCE_FLAG);
  }
  CHECK(p.client.requests.expect_settled(2) == 2);
  CHECK(relay.holds(1));
}

TEST_CASE("two sides that flood each other do not deadlock", "[RDMA-5]") {
  constexpr std::size_t kSize = 2 * kMiB;
  const std::size_t count = scaled(32, 4);
  Pair p;
  const Region at_client = p.client.region(3 * kSize);
  const Region at_server = p.server.region(3 * kSize);
  const auto flood = [&](const Ep& ep, const Region& near, const Region& far, Cookie i) {
    if (i % 2) return ep.write(near.first(kSize), far.slot(1, kSize).remote(), i);
    ep.read(near.slot(2, kSize), far.first(kSize).remote(), i);
  };
  at_client.first(kSize).fill(1);
  at_server.first(kSize).fill(2);
  for (Cookie i = 0; i < count; ++i) {
    flood(p.client, at_client, at_server, i);
    flood(p.server, at_server, at_client, i);
  }
  CHECK(p.client.requests.expect_settled(count) == count);
  CHECK(p.server.requests.expect_settled(count) == count);
  CHECK(at_client.slot(2, kSize).holds(2));
  CHECK(at_server.slot(2, kSize).holds(1));
  eventually(
      [&] { return at_client.slot(1, kSize).holds(2) && at_server.slot(1, kSize).holds(1); });
}

TEST_CASE("a region's key serves every connection of its zone", "[RDMA-3][LMR-6]") {
  Pair p;
  Ia third_ia;
  const Ep third = third_ia.ep();
  connect(third, p.server_ia.ep());
  const Region target = p.server.region(64);
  p.client.write(p.client.region(64).fill(1), target.remote());
  settle_writes(p);

  const Region landing = third.region(64);
  third.read(landing, target.remote());
  third.requests.expect_done(0, 64);
  CHECK(landing.holds(1));
}

TEST_CASE("a wrong key or bound or right fails the RDMA and touches no byte",
          "[RDMA-3][RDMA-4][PZ-1][LMR-6][LMR-10][DTO-S5][FLUSH-5][OUT-10]") {
  const bool writing = GENERATE(true, false);
  const std::size_t size = GENERATE(8, 256 * kKiB);
  CAPTURE(writing, size);
  Pair p;
  const Region memory = p.server.region(3 * size, DAT_MEM_PRIV_LOCAL_READ_FLAG).fill(1);
  const auto grant = [&](unsigned privileges, DAT_PZ_HANDLE zone = DAT_HANDLE_NULL) {
    return p.server_ia.enroll(memory.data + size, size, privileges, zone);
  };
  const unsigned right = writing ? DAT_MEM_PRIV_REMOTE_WRITE_FLAG : DAT_MEM_PRIV_REMOTE_READ_FLAG;
  const Region granted = grant(DAT_MEM_PRIV_ALL_FLAG);
  DAT_RMR_TRIPLET remote = granted.remote();
  // The wire cuts a long write into frames, and those within the region land.
  bool may_land_inside = false;

  SECTION("a key that was never given") { remote.rmr_context ^= 0x5a5a'5a00; }
  SECTION("a key of zero") { remote.rmr_context = 0; }
  SECTION("one byte too early") { --remote.target_address; }
  SECTION("one byte too late") {
    ++remote.target_address;
    may_land_inside = writing && p.client_ia.device() != "shm";
  }
  SECTION("an address that wraps") { remote.target_address = ~DAT_VADDR{0} - 3; }
  SECTION("only the other right") { remote = grant(DAT_MEM_PRIV_ALL_FLAG & ~right).remote(); }
  SECTION("a local key") {
    const unsigned local = DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
    remote.rmr_context = grant(local).lmr_context;
  }
  SECTION("another zone") { remote = grant(DAT_MEM_PRIV_ALL_FLAG, p.server_ia.new_pz()).remote(); }
  SECTION("a freed region that was registered again") {
    must(dat_lmr_free(granted.lmr));
    grant(DAT_MEM_PRIV_ALL_FLAG);
  }

  const Region local = p.client.region(size);
  p.client.receive({}, 7);
  must(writing ? p.client.try_write(local, remote, 1) : p.client.try_read(local, remote, 1));
  expect_refused(p.client, 1);
  p.client.receives.expect_flushed(7);
  p.server.connection.expect_end();

  CHECK(local.blank());
  CHECK(memory.first(size).holds(1));
  CHECK((may_land_inside || memory.slot(1, size).holds(1, size)));
  CHECK(memory.slot(2, size).holds(1, 2 * size));
}

TEST_CASE("a failed RDMA is blamed and the requests around it are not",
          "[FLUSH-2][FLUSH-5][FLAG-2]") {
  Pair p;
  p.client_ia.require("reports_remote_access");
  const Region target = p.server.region(24);
  const Region source = p.client.region(8).fill(1);
  p.client.write(source, target.slot(0, 8).remote(), 1);
  p.client.requests.expect_done(1);
  p.client.write(source, target.slot(3, 8).remote(), 2, DAT_COMPLETION_SUPPRESS_FLAG);
  p.client.write(source, target.slot(2, 8).remote(), 3);

  p.client.requests.expect_status(2, DAT_DTO_ERR_REMOTE_ACCESS);
  p.client.requests.expect_flushed(3);
  p.client.expect(DAT_CONNECTION_EVENT_BROKEN);
  p.server.connection.expect_end();
  CHECK(target.from(8).blank());
}

TEST_CASE("nothing touches a region once dat_lmr_free has returned", "[LMR-10][LMR-9]") {
  constexpr std::size_t kCount = 32;
  Pair p;
  const Region target = p.server.region(4 * kMiB);
  const Region source = p.client.region(target.size).fill(1);
  Task writer([&] {
    for (Cookie i = 0; i < kCount; ++i) p.client.write(source, target.remote(), i);
    p.client.requests.expect_settled(kCount);
  });
  eventually([&] { return target.peek(0) != 0; });
  must(dat_lmr_free(target.lmr));
  target.wipe();
  writer.join();
  sleep_for(moment());
  CHECK(target.blank());
}

}  // namespace
}  // namespace test
