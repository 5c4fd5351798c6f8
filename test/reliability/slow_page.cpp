// A page that is slow to come in holds up only the thread that needs it.
#include "test/reliability/eviction.hpp"

namespace test {
namespace {

TEST_CASE("a thread that waits for a page holds up no other thread's connection", "[THR-2]") {
  const bool reads = GENERATE(false, true);
  CAPTURE(reads);
  Pair slow;
  const Ep near = slow.client_ia.ep();
  const Ep far = slow.server_ia.ep();
  connect(near, far);
  const Mapping page(getpagesize());
  const Region local = slow.client_ia.enroll(page.data(), getpagesize());
  const DAT_RMR_TRIPLET remote = slow.server.region(local.size).remote();

  std::optional<Eviction> eviction(local);
  Task stalled([&] {
    reads ? slow.client.read(local, remote) : slow.client.write(local, remote);
    slow.client.requests.expect_done(0);
  });
  eviction->await_fault();
  Task other([&] {
    expect_working(near, far);
    expect_working(far, near);
  });
  CHECK_NOTHROW(eventually([&] { return other.finished(); }));
  eviction.reset();
  other.join();
  stalled.join();
}

}  // namespace
}  // namespace test
