// The counter extension.
#include <dat2/udapl.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "test/dat2/extension.hpp"
#include "test/dat2/unreliable.hpp"

namespace test {
namespace {

using Values = std::array<DAT_UINT64, DCNT_IA_ALL_COUNTERS + 1>;
constexpr DAT_UINT64 kUntouched = 0xdeadbeef;

Values query(DAT_HANDLE handle, int counter, bool resets = false) {
  Values values;
  values.fill(kUntouched);
  must(dat_ib_query_counters(handle, counter, values.data(), resets));
  return values;
}

DAT_UINT64 named(DAT_HANDLE handle, const char* name) {
  DAT_UINT64 value = kUntouched;
  must(udapl_query_counter(handle, name, &value));
  return value;
}

/// All the others up to `all` must be 0, and nothing be stored beyond.
void check_only(DAT_HANDLE handle, int all, std::initializer_list<std::pair<int, int>> counts) {
  Values expected{};
  std::fill(expected.begin() + all, expected.end(), kUntouched);
  for (const auto& [index, count] : counts) expected[index] = count;
  CHECK(query(handle, all) == expected);
}

TEST_CASE("an endpoint counts each kind of transfer", "[CNT-1]") {
  const Pair p;
  CHECK(offers(p.client_ia, DAT_IB_ATTR_COUNTERS));
  const Region here = p.client.region(64);
  const Region there = p.server.region(64, +DAT_MEM_PRIV_ALL_FLAG | DAT_IB_MEM_PRIV_REMOTE_ATOMIC);
  DAT_LMR_TRIPLET word = here.first(8).local();
  DAT_RMR_TRIPLET target = there.remote();
  const int immediates = offers(p.client_ia, DAT_IB_ATTR_IMMED_DATA);
  const int atomics = offers(p.client_ia, DAT_IB_ATTR_FETCH_AND_ADD);
  for (int i = 0; i < 4; ++i) p.server.receive(there);
  p.client.send(here.first(10));
  p.client.send(here.first(20));
  p.client.write(here.first(33), target);
  p.client.read(here, there.first(44).remote());
  const DAT_DTO_COOKIE cookie{};
  if (immediates)
    must(dat_ib_post_rdma_write_immed(p.client.handle, 1, &word, cookie, &target, 1, 0));
  if (atomics) {
    must(dat_ib_post_fetch_and_add(p.client.handle, DAT_UINT64{1}, &word, cookie, &target, 0));
    must(dat_ib_post_cmp_and_swap(p.client.handle, DAT_UINT64{1}, DAT_UINT64{2}, &word, cookie,
                                  &target, 0));
  }
  for (int i = 0; i < 4 + immediates + 2 * atomics; ++i) p.client.requests.next();
  for (int i = 0; i < 2 + immediates; ++i) p.server.receives.next();
  p.client.disconnect();

  check_only(p.client, DCNT_EP_ALL_COUNTERS,
             {{DCNT_EP_CONNECT, 1},
              {DCNT_EP_DISCONNECT, 1},
              {DCNT_EP_POST_SEND, 2},
              {DCNT_EP_POST_SEND_DATA, 30},
              {DCNT_EP_POST_WRITE, 1},
              {DCNT_EP_POST_WRITE_DATA, 33},
              {DCNT_EP_POST_READ, 1},
              {DCNT_EP_POST_READ_DATA, 44},
              {DCNT_EP_POST_WRITE_IMM, immediates},
              {DCNT_EP_POST_WRITE_IMM_DATA, 8 * immediates},
              {DCNT_EP_POST_FETCH_ADD, atomics},
              {DCNT_EP_POST_CMP_SWAP, atomics}});
  p.server.connection.expect_end();
  check_only(p.server, DCNT_EP_ALL_COUNTERS,
             {{DCNT_EP_POST_RECV, 4},
              {DCNT_EP_POST_RECV_DATA, 256},
              {DCNT_EP_RECV, 2},
              {DCNT_EP_RECV_DATA, 30},
              {DCNT_EP_RECV_RDMA_IMM, immediates},
              {DCNT_EP_RECV_RDMA_IMM_DATA, 8 * immediates}});
}

TEST_CASE("datagrams have counters of their own", "[CNT-1]") {
  const DatagramPair p;
  p.server.receive(p.server.region(100));
  send_to(p.client, p.to_server, p.client.region(9));
  expect_datagram(p.server.receives);
  check_only(p.client, DCNT_EP_ALL_COUNTERS,
             {{DCNT_EP_CONNECT, 1}, {DCNT_EP_POST_SEND_UD, 1}, {DCNT_EP_POST_SEND_UD_DATA, 9}});
  check_only(p.server, DCNT_EP_ALL_COUNTERS,
             {{DCNT_EP_POST_RECV, 1},
              {DCNT_EP_POST_RECV_DATA, 100},
              {DCNT_EP_RECV_UD, 1},
              {DCNT_EP_RECV_UD_DATA, kHeadroom + 9}});
}

TEST_CASE("an EVD counts its waits and dequeues", "[CNT-1]") {
  const Ia ia;
  const Evd evd = ia.evd(DAT_EVD_SOFTWARE_FLAG);
  for (const int value : {1, 2, 3}) evd.post(value);
  evd.next();
  for (int i = 0; i < 5; ++i) evd.poll();
  check_error(evd.try_wait(1), DAT_TIMEOUT_EXPIRED);
  check_only(evd, DCNT_EVD_ALL_COUNTERS,
             {{DCNT_EVD_WAIT, 2},
              {DCNT_EVD_WAIT_BLOCKED, 1},
              {DCNT_EVD_DEQUEUE, 5},
              {DCNT_EVD_DEQUEUE_FOUND, 2},
              {DCNT_EVD_DEQUEUE_NOT_FOUND, 3}});
}

TEST_CASE("an IA counts its objects and connections", "[CNT-1]") {
  Strangers s;
  for (const DAT_HANDLE ia : {s.client_ia.handle, s.server_ia.handle})
    query(ia, DCNT_IA_ALL_COUNTERS, true);
  must(dat_pz_free(s.client_ia.new_pz()));
  must(dat_lmr_free(s.client.region(8).lmr));
  must(s.client.try_connect(s.server_ia.listener().service));
  must(try_reject(s.server_ia.listener().requests.expect_request()));
  s.client.expect(DAT_CONNECTION_EVENT_PEER_REJECTED);
  must(dat_ep_reset(s.client));
  connect(s.client, s.server);
  check_only(s.client_ia, DCNT_IA_ALL_COUNTERS,
             {{DCNT_IA_PZ_CREATE, 1},
              {DCNT_IA_PZ_FREE, 1},
              {DCNT_IA_LMR_CREATE, 1},
              {DCNT_IA_LMR_FREE, 1},
              {DCNT_IA_CM_REQ_TX, 2},
              {DCNT_IA_CM_USER_REJ_RX, 1},
              {DCNT_IA_CM_ACTIVE_EST, 1}});
  check_only(s.server_ia, DCNT_IA_ALL_COUNTERS,
             {{DCNT_IA_EVD_CREATE, 1},
              {DCNT_IA_PSP_CREATE_ANY, 1},
              {DCNT_IA_SP_CR, 2},
              {DCNT_IA_SP_CR_ACCEPTED, 1},
              {DCNT_IA_SP_CR_REJECTED, 1},
              {DCNT_IA_CM_PASSIVE_EST, 1}});
}

TEST_CASE("one counter is stored at its index, and a reset zeroes only what was read", "[CNT-2]") {
  const Pair p;
  expect_working(p.client, p.server);
  Values expected;
  expected.fill(kUntouched);
  expected[DCNT_EP_POST_SEND] = 1;
  CHECK(query(p.client, DCNT_EP_POST_SEND, true) == expected);
  expect_working(p.client, p.server);
  const Values after = query(p.client, DCNT_EP_ALL_COUNTERS);
  CHECK(after[DCNT_EP_POST_SEND] == 1);
  CHECK(after[DCNT_EP_POST_SEND_DATA] == 200);
  CHECK(named(p.client, "sends") == 2);
}

TEST_CASE("counters that have no index are read by name") {
  SrqFarm farm(1, 8);
  farm.stock(3);
  farm.deliver(0, 2);
  CHECK(named(farm.srq, "available") == 1);
  CHECK(named(farm.received, "highest") == 2);
  CHECK(named(farm.server_ia.listener().handle, "requests") == 1);
  CHECK(named(farm.server_ia, "srqs_created") == 1);
  DAT_UINT64 value = 0;
  check_bad_argument(udapl_query_counter(farm.srq, "sends", &value), 2);
  check_bad_argument(udapl_query_counter(farm.srq, nullptr, &value), 2);
  check_bad_argument(udapl_query_counter(farm.srq, "size", nullptr), 3);
  check_error(udapl_query_counter(farm.server_ia.pz, "size", &value), DAT_INVALID_HANDLE);
}

TEST_CASE("the counter calls refuse bad arguments", "[CNT-2]") {
  Ia ia;
  const Evd evd = ia.evd(DAT_EVD_DTO_FLAG);
  Values values{};
  check_error(dat_ib_query_counters(ia.pz, 0, values.data(), 0), DAT_INVALID_HANDLE);
  check_error(dat_ib_print_counters(ia.srq(1).handle, 0, 0), DAT_INVALID_HANDLE);
  check_bad_argument(dat_ib_query_counters(evd.handle, -1, values.data(), 0), 2);
  check_bad_argument(dat_ib_query_counters(evd.handle, DCNT_EVD_ALL_COUNTERS + 1, values.data(), 0),
                     2);
  check_bad_argument(dat_ib_query_counters(evd.handle, 0, nullptr, 0), 3);
  must(dat_ib_start_counter(ia.handle, DCNT_IA_CM));
  must(dat_ib_stop_counter(ia.handle, DCNT_IA_CM));
  check_error(dat_ib_start_counter(ia.handle, DCNT_IA_LNK), DAT_MODEL_NOT_SUPPORTED);
  check_error(dat_ib_start_counter(evd.handle, DCNT_IA_CM), DAT_INVALID_HANDLE);
  check_bad_argument(dat_ib_stop_counter(ia.handle, 3), 2);
}

TEST_CASE("a counter is printed with its host, process and name", "[CNT-2]") {
  Child child([](const Channel& parent) {
    std::array<char, 256> line{};
    stdout = fmemopen(line.data(), line.size() - 1, "w");
    must(dat_ib_print_counters(Ia().handle, DCNT_IA_PZ_CREATE, 0));
    std::fflush(stdout);
    parent.put(line);
  });
  const std::string line = child.get<std::array<char, 256>>().data();
  CHECK(line.ends_with(":" + std::to_string(child.pid()) + ": DCNT_IA_PZ_CREATE = 1\n"));
}

}  // namespace
}  // namespace test
