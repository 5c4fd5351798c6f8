// The library in processes that are denied things, or disturbed.
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "test/reliability/seccomp.hpp"
#include "test/support/fixtures.hpp"
#include "test/support/storage.hpp"

namespace test {
namespace {

using Work = std::function<void()>;
/// Does the work in some setting.
using Setting = std::function<void(const Work&)>;

void freely(const Work& work) { work(); }

void limit(int resource, rlim_t most) {
  rlimit value{};
  getrlimit(resource, &value);
  value.rlim_cur = std::min(most, value.rlim_max);
  expect(setrlimit(resource, &value) == 0, "the limit is set");
}

/// Writes to a peer that makes no call, reads that back, and sends it.
void drive(const Ep& ep, const Channel& peer, std::size_t size) {
  const auto target = peer.get<DAT_RMR_TRIPLET>();
  const Region source = ep.region(size).fill(size);
  const Region echo = ep.region(size);
  sleep_for(3 * kMillisecond);  // Until the peer's progress thread has taken over.
  ep.write(source, target, 0);
  ep.requests.expect_done(0);
  ep.read(echo, target, 1);
  ep.send(source, 2);
  for (const Cookie cookie : {1, 2}) ep.requests.expect_done(cookie);
  expect(echo.holds(size), "the read brings back what was written");
  peer.signal();
}

void be_driven(const Ep& ep, const Channel& peer, std::size_t size) {
  const Region target = ep.region(size);
  const Region inbox = ep.region(size);
  ep.receive(inbox);
  peer.put(target.remote());
  peer.await();
  ep.receives.expect_done(0, size);
  expect(target.holds(size) && inbox.holds(size), "the write and the message arrive");
}

/// Two processes, each in its setting, take turns to move data every way.
void check_transfers(const Setting& outer, const Setting& inner) {
  must(Ia().close());  // Loads the provider while its file can be reached.
  const auto take_part = [](const Channel& peer, bool active) {
    Ia ia;
    const Ep ep = ia.ep();
    active ? connect_over(peer, ep) : accept_over(peer, ep);
    for (const std::size_t size : {std::size_t{8}, 40 * kKiB, 4 * kMiB}) {
      for (const bool turn : {true, false}) (turn == active ? drive : be_driven)(ep, peer, size);
    }
    peer.signal();
    peer.await();
  };
  Child both([&](const Channel&) {
    outer([&] {
      Child peer([&](const Channel& parent) { inner([&] { take_part(parent, false); }); });
      take_part(peer, true);
      peer.join();
    });
  });
  CHECK_NOTHROW(both.join());
}

TEST_CASE("transfers work in ordinary processes", "[ordinary]") { check_transfers(freely, freely); }

TEST_CASE("transfers work where seccomp denies direct copies") {
  require_seccomp();
  const int error = GENERATE(EPERM, ENOSYS);
  check_transfers(freely, [&](const Work& work) {
    deny({SYS_process_vm_writev, SYS_process_vm_readv}, error);
    work();
  });
}

TEST_CASE("transfers work where seccomp denies barriers") {
  require_seccomp();
  check_transfers(freely, [&](const Work& work) {
    deny({SYS_membarrier}, EPERM);
    work();
  });
}

TEST_CASE("a steady poller that is then denied barriers is still woken") {
  require_seccomp();
  const std::size_t steady = 3000;
  RemotePair p([&](const Ep& ep, const Channel&) {
    const Region word = ep.region(8);
    for (std::size_t n = 0; n < steady + 2; ++n) {
      if (n == steady) deny({SYS_membarrier}, EPERM);
      ep.receive(word);
      n < steady ? ep.receives.spin() : ep.receives.next();
      ep.send(word);
      ep.requests.success();
    }
  });
  const Region word = p.ep.region(8);
  for (std::size_t n = 0; n < steady + 2; ++n) {
    if (n >= steady) sleep_for(5 * kMillisecond);
    p.ep.receive(word, n);
    p.ep.send(word, n);
    p.ep.requests.expect_done(n);
    REQUIRE(p.ep.receives.spin().event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS);
  }
  CHECK_NOTHROW(p.peer.join());
}

TEST_CASE("transfers work between PID namespaces") {
  if (!Child([](const Channel& parent) {
         parent.put(enter_namespace(CLONE_NEWPID));
       }).get<bool>()) {
    skip("this user cannot make a PID namespace");
  }
  check_transfers(freely, [&](const Work& work) {
    enter_namespace(CLONE_NEWPID);
    Child([&](const Channel&) {
      expect(getpid() == 1, "the namespace is new");
      work();
    }).join();
  });
}

TEST_CASE("transfers work for an ordinary user who may lock 64 KiB") {
  const auto demote = [](const Work& work) {
    constexpr uid_t kNobody = 65534;
    limit(RLIMIT_MEMLOCK, 64 * kKiB);
    if (getuid() == 0) {
      expect(setgroups(0, nullptr) == 0 && setgid(kNobody) == 0 && setuid(kNobody) == 0,
             "root is given up");
    }
    work();
  };
  check_transfers(demote, freely);
  check_transfers(freely, demote);
}

void in_a_storm(const Work& work) {
  static std::atomic<unsigned> signals;
  struct sigaction action {};  // Without SA_RESTART.
  action.sa_handler = [](int) { ++signals; };
  sigaction(SIGUSR1, &action, nullptr);
  sigevent event{.sigev_signo = SIGUSR1, .sigev_notify = SIGEV_SIGNAL};
  timer_t timer{};
  const itimerspec often{{0, 150'000}, {0, 1}};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &often, nullptr);
  work();
  expect(signals > 1, "signals came");
}

TEST_CASE("transfers work in a storm of signals") {
  for (std::size_t i = 0; i < scaled(3); ++i) check_transfers(in_a_storm, in_a_storm);
}

TEST_CASE("a storm of signals neither ends a wait nor keeps it from its timeout") {
  Child child([](const Channel&) {
    in_a_storm([] {
      const Ia ia;
      const Stopwatch watch;
      check_error(ia.evd(DAT_EVD_DTO_FLAG).try_wait(moment()), DAT_TIMEOUT_EXPIRED);
      CHECK(watch.elapsed() >= moment());
    });
  });
  CHECK_NOTHROW(child.join());
}

/// Ends the process itself, since nobody is left to return to.
void after_the_main_thread(const Work& work) {
  const Task heir([&] {
    eventually([] { return access("/proc/self/exe", F_OK) != 0; });
    try {
      work();
    } catch (const std::exception& error) {
      FAIL_CHECK(error.what());
    }
    _exit(failed_assertions() != 0);
  });
  syscall(SYS_exit, 0);
}

TEST_CASE("transfers work after the main thread has ended") {
  check_transfers(freely, after_the_main_thread);
}

TEST_CASE("transfers work under any limit on file sizes") {
  const rlim_t most = GENERATE(0, 4 * kKiB, 64 * kKiB, kMiB);
  CAPTURE(most);
  const auto limited = [&](const Work& work) {
    limit(RLIMIT_FSIZE, most);
    work();
  };
  const auto unlimited = [](const Work& work) {
    limit(RLIMIT_FSIZE, RLIM_INFINITY);
    work();
  };
  check_transfers(limited, limited);
  check_transfers(limited, unlimited);
  check_transfers(unlimited, limited);
}

TEST_CASE("the library keeps off the standard streams that a daemon has closed", "[guest]") {
  const bool closes_first = GENERATE(true, false);
  const bool active = GENERATE(true, false);
  CAPTURE(closes_first, active);
  Child daemon([&](const Channel& peer) {
    const auto close_streams = [] {
      for (const int stream : {0, 1, 2}) close(stream);
    };
    const Storage storage(Backing::kSealedFile, kMiB);
    if (closes_first) close_streams();
    Ia ia;
    const Ep ep = ia.ep();
    if (!closes_first) close_streams();
    active ? connect_over(peer, ep) : accept_over(peer, ep);
    storage.enroll(ia);
    for (const auto step : {drive, be_driven}) step(ep, peer, kMiB);
    int taken = 0;
    for (const int stream : {0, 1, 2}) {
      taken += fcntl(stream, F_GETFD) >= 0;
    }
    peer.put(taken);
  });
  Ia ia;
  const Ep ep = ia.ep();
  active ? accept_over(daemon, ep) : connect_over(daemon, ep);
  for (const auto step : {be_driven, drive}) step(ep, daemon, kMiB);
  CHECK(daemon.get<int>() == 0);
  daemon.join();
}

TEST_CASE("registration knows each page's rights on a kernel that cannot be asked for them") {
  require_seccomp();
  Child child([](const Channel&) {
    deny({SYS_ioctl}, ENOTTY);
    const Ia ia;
    // Enough mappings that their list takes many reads. Every other page is read-only.
    constexpr std::size_t kPages = 400;
    const std::size_t page = getpagesize();
    const Mapping mapping(kPages * page);
    std::uint8_t* const pages = mapping.data();
    for (std::size_t i = 1; i < kPages; i += 2) mprotect(pages + i * page, page, PROT_READ);
    mprotect(pages + 200 * page, page, PROT_NONE);
    munmap(pages + 300 * page, page);
    const auto enroll = [&](std::size_t first, std::size_t bytes, unsigned rights) {
      DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
      return dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, {.for_va = pages + first * page}, bytes,
                            ia.pz, static_cast<DAT_MEM_PRIV_FLAGS>(rights), &lmr, nullptr, nullptr,
                            nullptr, nullptr);
    };
    must(enroll(398, page, DAT_MEM_PRIV_ALL_FLAG));
    must(enroll(0, 200 * page, DAT_MEM_PRIV_READ_FLAG));
    check_bad_argument(enroll(398, page + 1, DAT_MEM_PRIV_ALL_FLAG), 6);
    check_bad_argument(enroll(0, 200 * page + 1, DAT_MEM_PRIV_READ_FLAG), 3);
    check_bad_argument(enroll(201, 199 * page, DAT_MEM_PRIV_READ_FLAG), 3);
  });
  CHECK_NOTHROW(child.join());
}

TEST_CASE("a listener with no descriptor left rests and then serves") {
  Child server([](const Channel& parent) {
    Ia ia;
    const Ep ep = ia.ep();
    const Listener& listener = ia.listener();
    limit(RLIMIT_NOFILE, 3);
    parent.put(listener.service);
    parent.await();
    const std::clock_t before = std::clock();
    sleep_for(300 * kMillisecond);
    CHECK(std::clock() - before < CLOCKS_PER_SEC / 50);
    listener.requests.expect_empty();

    limit(RLIMIT_NOFILE, RLIM_INFINITY);
    must(ep.try_accept(listener.requests.expect_request()));
    ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
    parent.await();
  });
  Ia ia;
  const Ep ep = ia.ep();
  must(ep.try_connect(server.get<Service>()));
  server.signal();
  ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  server.signal();
  CHECK_NOTHROW(server.join());
}

}  // namespace
}  // namespace test
