// Fetch-and-add and compare-and-swap.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <set>
#include <thread>

#include "test/dat2/extension.hpp"
#include "test/support/mapping.hpp"

namespace test {
namespace {

std::atomic_ref<std::uint64_t> word(const Region& region) {
  return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(region.data));
}

DAT_RETURN try_add(const Ep& ep, DAT_UINT64 value, const Region& result, const Region& target,
                   Cookie cookie = 0, unsigned flags = 0) {
  DAT_LMR_TRIPLET local = result.local();
  DAT_RMR_TRIPLET remote = target.remote();
  return dat_ib_post_fetch_and_add(ep.handle, value, &local, DAT_DTO_COOKIE{.as_64 = cookie},
                                   &remote, flags);
}

struct Atomics : Pair {
  Atomics() {
    if (offers(client_ia, DAT_IB_ATTR_FETCH_AND_ADD)) return;
    check_error(try_add(client, 1, result, target), DAT_MODEL_NOT_SUPPORTED);
    skip("the device has no atomics");
  }

  std::uint64_t swap(DAT_UINT64 compare, DAT_UINT64 value) const {
    DAT_LMR_TRIPLET local = result.local();
    DAT_RMR_TRIPLET remote = target.remote();
    must(dat_ib_post_cmp_and_swap(client.handle, compare, value, &local, DAT_DTO_COOKIE{}, &remote,
                                  0));
    CHECK(+expect_extended(client.requests, DAT_IB_CMP_AND_SWAP, 0).operation ==
          DAT_IB_DTO_CMP_SWAP);
    return word(result);
  }

  Region result = client.region(16);
  Region target = server.region(64, kAtomicRights);
};

TEST_CASE_METHOD(Atomics, "an add wraps and returns the old value", "[ATOM-1][CL-42]") {
  word(target) = 0xffff'ffff'ffff'fffe;
  must(try_add(client, 0x0102'0304'0506, result, target, 7));
  const Extended done = expect_extended(client.requests, DAT_IB_FETCH_AND_ADD, 7);
  CHECK(+done.operation == DAT_IB_DTO_FETCH_ADD);
  CHECK(done.transfered_length == 8);
  CHECK(word(result) == 0xffff'ffff'ffff'fffe);
  CHECK(word(target) == 0x0102'0304'0504);
  CHECK(result.from(8).blank());
  CHECK(target.from(8).blank());
  server.receives.expect_empty();
}

TEST_CASE_METHOD(Atomics, "a swap stores only over the compare value", "[ATOM-1]") {
  word(target) = 5;
  CHECK(swap(4, 100) == 5);
  CHECK(swap(5, 1ULL << 63) == 5);
  CHECK(word(target) == 1ULL << 63);
}

TEST_CASE_METHOD(Atomics, "atomics and reads keep their order, past the read limit", "[ATOM-3]") {
  constexpr std::size_t kRounds = 30;
  if (client_ia.device() == "verbs") skip("an adapter may read after a later atomic");
  const Region seen = client.region(2 * kRounds * 8);
  for (std::size_t round = 0; round < kRounds; ++round) {
    must(try_add(client, 1, seen.slot(2 * round, 8), target, round));
    client.read(seen.slot(2 * round + 1, 8), target.first(8).remote(), round);
  }
  for (std::size_t round = 0; round < kRounds; ++round) {
    expect_extended(client.requests, DAT_IB_FETCH_AND_ADD, round);
    client.requests.expect_done(round);
    CHECK(word(seen.slot(2 * round, 8)) == round);
    CHECK(word(seen.slot(2 * round + 1, 8)) == round + 1);
  }
}

TEST_CASE_METHOD(Atomics, "a fenced send waits for an atomic's result", "[ATOM-3]") {
  word(target) = 41;
  const Region inbox = server.region(8);
  server.receive(inbox);
  must(try_add(client, 1, result, target, 0, DAT_COMPLETION_SUPPRESS_FLAG));
  client.send(result.first(8), 1, DAT_COMPLETION_BARRIER_FENCE_FLAG);
  client.requests.expect_done(1);
  server.receives.expect_done(0, 8);
  CHECK(word(inbox) == 41);
}

TEST_CASE_METHOD(Atomics, "adds of two connections and of the target itself lose nothing",
                 "[ATOM-3]") {
  const std::size_t count = scaled(4000, 50);
  const Ep second = client_ia.ep();
  connect(second, server_ia.ep());
  std::uint64_t own = 0;
  std::jthread program([&](const std::stop_token& stop) {
    // An adapter's atomics need not be atomic against the processor's.
    for (; server_ia.device() != "verbs" && !stop.stop_requested(); ++own) {
      ++word(target);
      if (own % 64 == 0) std::this_thread::yield();
    }
  });
  std::set<std::uint64_t> old_values;
  for (std::size_t round = 0; round < count; ++round) {
    must(try_add(client, 1, result, target));
    must(try_add(second, 1, result.from(8), target));
    for (const Ep& ep : {client, second}) expect_extended(ep.requests, DAT_IB_FETCH_AND_ADD, 0);
    old_values.insert({word(result), word(result.from(8))});
  }
  program = {};
  CHECK(old_values.size() == 2 * count);
  CHECK(word(target) == 2 * count + own);
}

TEST_CASE_METHOD(Atomics, "a bad target is left alone and breaks the connection", "[ATOM-2]") {
  Region bad = target;
  DAT_DTO_COMPLETION_STATUS status = DAT_DTO_ERR_REMOTE_ACCESS;
  SECTION("no atomic privilege") { bad = target = server.region(64); }
  SECTION("out of bounds") { bad = target.part(64, 8); }
  SECTION("a wrong key") { bad.rmr_context ^= 0x40; }
  SECTION("unaligned") {
    bad = target.part(4, 8);
    // rxe's driver refuses to post it.
    const bool is_rxe = client_ia.transport_attribute("rdma_port").starts_with("rxe");
    status = is_rxe ? DAT_DTO_ERR_LOCAL_EP : DAT_DTO_ERR_REMOTE_RESPONDER;
  }
  must(try_add(client, 1, result, bad, 3));
  expect_extended(client.requests, DAT_IB_FETCH_AND_ADD, 3, status);
  client.expect(DAT_CONNECTION_EVENT_BROKEN);
  CHECK(target.blank());
}

TEST_CASE_METHOD(Atomics, "an atomic on a truncated file kills nobody", "[ATOM-2]") {
  if (client_ia.device() == "verbs") skip("an adapter pins the pages");
  const int file = memfd_create("counter", MFD_CLOEXEC);
  REQUIRE(ftruncate(file, 4 * kKiB) == 0);
  const Mapping page(4 * kKiB, MAP_SHARED, file);
  const Region counter = server_ia.enroll(page.data(), 8, kAtomicRights);
  REQUIRE(ftruncate(file, 0) == 0);
  close(file);
  must(try_add(client, 1, result, counter));
  expect_extended(client.requests, DAT_IB_FETCH_AND_ADD, 0, DAT_DTO_ERR_REMOTE_ACCESS);
}

TEST_CASE_METHOD(Atomics, "a bad atomic is refused by its post", "[ATOM-1][EXT-3]") {
  check_error(try_add(client, 1, result.first(7), target), DAT_LENGTH_ERROR);
  check_error(try_add(client, 1, result, target.first(7)), DAT_LENGTH_ERROR);
  check_error(try_add(client, 1, client.region(8, DAT_MEM_PRIV_LOCAL_READ_FLAG), target),
              DAT_PRIVILEGES_VIOLATION);
  check_bad_argument(try_add(client, 1, result, target, 0, 0x80), 6);
  check_error(try_add({.handle = client.requests}, 1, result, target), DAT_INVALID_HANDLE,
              DAT_INVALID_HANDLE_EP);
  check_error(try_add(client_ia.ep(), 1, result, target), DAT_INVALID_STATE);
  expect_working(client, server);
  CHECK(target.blank());
}

}  // namespace
}  // namespace test
