// A device that goes down or away, and memory that may not be pinned.
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "test/support/fixtures.hpp"
#include "test/verbs/guest.hpp"
#include "test/verbs/injection.hpp"

namespace test {
namespace {

/// A device of a test's own. Open it only in a child: librdmacm holds a device until the process
/// ends, and until then the kernel cannot finish removing it.
struct Spare {
  explicit Spare(const std::string& driver) {
    in_guest(
        "ip link add spare type dummy; ip link set spare up;"
        "ip address add 203.0.113.1/24 dev spare; rdma link add spare0 type " +
        driver + " netdev spare");
  }
  ~Spare() {
    CHECK_NOTHROW(
        in_guest("ip link delete spare; while [ -e /sys/class/infiniband/spare0 ]; "
                 "do sleep 0.1; done"));
  }
  static constexpr char kAdapter[] = "verbs-spare";
};

void expect_catastrophe(const Ia& ia) {
  const auto event = ia.async.expect(DAT_ASYNC_ERROR_IA_CATASTROPHIC);
  CHECK(event.event_data.asynch_error_event_data.dat_handle == ia.handle);
}

TEST_CASE("a port that goes down is reported to every open of it", "[ASYNC-3]") {
  const Spare spare(GENERATE("rxe", "siw"));
  Child([](const Channel&) {
    const Ia bystander;
    Pair p({}, {}, Spare::kAdapter);
    in_guest("ip link set spare down");
    expect_catastrophe(p.client_ia);
    expect_catastrophe(p.server_ia);
    bystander.async.expect_empty();
  }).join();
}

TEST_CASE("removing the device breaks its connections and flushes their work", "[ASYNC-3]") {
  const Spare spare(GENERATE("rxe", "siw"));
  Child([](const Channel&) {
    Pair p({}, {}, Spare::kAdapter);
    p.server.receive(p.server.region(8), 1);
    in_guest("rdma link delete spare0 &");
    expect_catastrophe(p.client_ia);
    expect_catastrophe(p.server_ia);
    p.client.connection.expect_end();
    p.server.connection.expect_end();
    p.server.receives.expect_flushed(1);

    must(dat_ep_reset(p.client));
    CHECK(p.client.try_connect(p.server_ia.service(1)) != DAT_SUCCESS);
    const std::clock_t before = std::clock();
    sleep_for(500 * kMillisecond);
    CHECK(std::clock() - before < CLOCKS_PER_SEC / 4);
  }).join();
}

TEST_CASE("a queue of the device that overruns or fails ends every connection", "[ASYNC-3]") {
  const ibv_event_type event = GENERATE(IBV_EVENT_CQ_ERR, IBV_EVENT_SRQ_ERR);
  const Spare spare("rxe");
  Child([&](const Channel&) {
    Pair p({}, {}, Spare::kAdapter);
    p.server.receive(p.server.region(8), 1);
    report_port_error_as(event);
    in_guest("ip link set spare down");
    expect_catastrophe(p.server_ia);
    p.server.expect(DAT_CONNECTION_EVENT_BROKEN);
    p.server.receives.expect_flushed(1);
  }).join();
}

TEST_CASE("a request that the device refuses fails, and breaks its connection", "[DTO-S4]") {
  Child([](const Channel&) {
    Pair p({}, {}, "rxe");
    refuse_requests();  // The server's queue pair was made last.
    p.server.send(p.server.region(8), 1);
    p.server.requests.expect_status(1, DAT_DTO_ERR_LOCAL_EP);
    p.server.expect(DAT_CONNECTION_EVENT_BROKEN);
  }).join();
}

TEST_CASE("a request that the peer never answers fails in transport", "[DTO-S8]") {
  Child([](const Channel&) {
    Pair p({}, {}, "rxe");
    fail_completions(IBV_WC_RETRY_EXC_ERR);
    p.server.write(p.server.region(8), p.client.region(8).remote(), 1);
    p.server.requests.expect_status(1, DAT_DTO_ERR_TRANSPORT);
    p.server.expect(DAT_CONNECTION_EVENT_BROKEN);
  }).join();
}

TEST_CASE("a bind that the device refuses fails, and breaks its connection", "[DTO-S10]") {
  Child([](const Channel&) {
    Pair p({}, {}, "rxe");
    refuse_binds();
    p.server.bind(p.server_ia.rmr(), p.server.region(8), DAT_MEM_PRIV_ALL_FLAG, 1);
    p.server.requests.expect_bind(1, DAT_RMR_OPERATION_FAILED);
    p.server.expect(DAT_CONNECTION_EVENT_BROKEN);
  }).join();
}

TEST_CASE("a small device's limits are the adapter's") {
  Child([](const Channel&) {
    constexpr DAT_COUNT kMost = 3;
    shrink_limits(kMost, 8 * kKiB);
    Ia ia("rxe");
    const DAT_IA_ATTR& limits = ia.limits;
    for (const DAT_COUNT limit : {limits.max_pzs, limits.max_eps, limits.max_ep_per_srq,
                                  limits.max_srqs, limits.max_lmrs, limits.max_rmrs}) {
      CHECK(limit == kMost);
    }
    CHECK(limits.max_lmr_block_size == 8 * kKiB);
    CHECK_NOTHROW(ia.region(8 * kKiB));
    CHECK_THROWS(ia.region(8 * kKiB + 1));
    for (DAT_COUNT made = 1; made < kMost; ++made) ia.new_pz();
    DAT_PZ_HANDLE pz = DAT_HANDLE_NULL;
    CHECK(DAT_GET_TYPE(dat_pz_create(ia, &pz)) == DAT_INSUFFICIENT_RESOURCES);
  }).join();
}

void limit_locked_memory(rlim_t bytes) {
  const rlimit limit{bytes, bytes};
  REQUIRE(setrlimit(RLIMIT_MEMLOCK, &limit) == 0);
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3};
  __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3]{};
  REQUIRE(syscall(SYS_capset, &header, none) == 0);
}

TEST_CASE("memory past the limit on locked memory is refused, and the rest works") {
  const std::string name = GENERATE("rxe", "siw");
  Child([&](const Channel&) {
    limit_locked_memory(64 * kKiB);
    Pair p({}, {}, name);
    DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
    check_error(dat_lmr_create(p.client_ia, DAT_MEM_TYPE_VIRTUAL, {p.client_ia.allocate(kMiB)},
                               kMiB, p.client_ia.pz, DAT_MEM_PRIV_ALL_FLAG, &lmr, nullptr, nullptr,
                               nullptr, nullptr),
                DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
    expect_working(p.client, p.server);
  }).join();
}

}  // namespace
}  // namespace test
