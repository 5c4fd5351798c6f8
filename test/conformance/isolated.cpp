// Outcomes that need a network of the test's own: no route, and no free port.
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

bool enter_empty_network() {
  if (!enter_namespace(CLONE_NEWNET)) return false;
  ifreq loopback{};
  std::strcpy(loopback.ifr_name, "lo");
  loopback.ifr_flags = IFF_UP;
  const int control = socket(AF_INET, SOCK_DGRAM, 0);
  const bool up = ioctl(control, SIOCSIFFLAGS, &loopback) == 0;
  close(control);
  std::ofstream ports("/proc/sys/net/ipv4/ip_local_port_range");
  return up && ports << "40000 40003" << std::flush;
}

/// Runs `body` in a process whose network has only loopback and four ports to choose from.
void in_empty_network(const std::function<void()>& body) {
  const Service own = Ia().service(0);
  if (reinterpret_cast<const sockaddr_in&>(own.address).sin_addr.s_addr != htonl(INADDR_LOOPBACK)) {
    skip("the adapter is not on loopback");
  }
  Child child([&](const Channel& parent) {
    const bool entered = enter_empty_network();
    parent.put(entered);
    if (entered) body();
  });
  if (!child.get<bool>()) skip("this user cannot make a network namespace");
  child.join();
}

TEST_CASE("asking for any qualifier fails when none is free", "[PSP-E2]") {
  in_empty_network([] {
    Ia ia;
    const Listener first = ia.listen();
    DAT_CONN_QUAL qualifier = 0;
    DAT_PSP_HANDLE psp = DAT_HANDLE_NULL;
    const auto listen = [&] {
      return dat_psp_create_any(ia, &qualifier, first.requests, DAT_PSP_CONSUMER_FLAG, &psp);
    };
    for (int i = 0; i < 3; ++i) must(listen());
    check_error(listen(), DAT_CONN_QUAL_UNAVAILABLE);
    must(dat_psp_free(first.handle));
    must(listen());
  });
}

TEST_CASE("a host with no route is unreachable", "[OUT-4]") {
  in_empty_network([] {
    Ia ia;
    const Ep ep = ia.ep();
    Service service = ia.service(1040);
    reinterpret_cast<sockaddr_in&>(service.address).sin_addr.s_addr = htonl(0xcb00'7101);
    const DAT_RETURN result = ep.try_connect(service);
    if (result == DAT_SUCCESS) {
      ep.expect(DAT_CONNECTION_EVENT_UNREACHABLE);
    } else {
      check_error(result, DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE);
    }
  });
}

}  // namespace
}  // namespace test
