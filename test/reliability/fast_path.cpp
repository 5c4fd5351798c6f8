// What a small message must not cost.
#include "test/reliability/faults.hpp"
#include "test/reliability/seccomp.hpp"
#include "test/support/fixtures.hpp"

namespace test {
namespace {

TEST_CASE("small messages over shared memory need no system call and no allocation") {
  if (Ia().device() != "shm") skip("the device is not shm");
  require_seccomp();
  Child child([](const Channel&) {
    const Pair p;
    Iov there(p.client.region(8));
    Iov back(p.server.region(8));
    const auto pass = [](const Ep& from, Iov& source, const Ep& to, Iov& sink) {
      DAT_RETURN failures = dat_ep_post_recv(to, 1, sink.triplets(), {}, {});
      failures |= dat_ep_post_send(from, 1, source.triplets(), {}, {});
      DAT_EVENT event;
      while (dat_evd_dequeue(to.receives, &event) != DAT_SUCCESS) continue;
      while (dat_evd_dequeue(from.requests, &event) != DAT_SUCCESS) continue;
      return failures;
    };
    faults::start();
    count_system_calls();
    // A pause in our polling puts the receiver to sleep, and waking it takes a call. So it is
    // enough that one stretch, of many laps of the ring, is free of them.
    eventually([&] {
      const std::uint64_t calls_before = system_calls();
      const std::uint64_t timers_before = timer_calls();
      const Stopwatch watch;
      for (unsigned trip = 0; trip < 2000; ++trip) {
        must(faults::watched([&] {
          return pass(p.client, there, p.server, back) | pass(p.server, back, p.client, there);
        }));
      }
      // Each of the two lanes pushes back its watchdog once a millisecond, whatever the traffic.
      const std::uint64_t pushes = timer_calls() - timers_before;
      return system_calls() - calls_before == pushes &&
             pushes <= 2 * (watch.elapsed() / kMillisecond + 1);
    });
    CHECK(faults::requests() == 0);
  });
  CHECK_NOTHROW(child.join());
}

}  // namespace
}  // namespace test
