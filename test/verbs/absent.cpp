// A machine with no RDMA device.
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

TEST_CASE("with no device a verbs adapter is refused in silence, and the others work") {
  if (access("/dev/infiniband", F_OK) == 0) skip("this machine has an RDMA device");
  const int output = memfd_create("output", 0);
  Child([&](const Channel&) {
    unsetenv("DAT_DBG_TYPE");
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    const rlimit none{};  // libibverbs warns of this as it starts.
    setrlimit(RLIMIT_MEMLOCK, &none);

    char name[] = "verbs-lo";
    DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
    DAT_IA_HANDLE ia = DAT_HANDLE_NULL;
    check_error(dat_ia_open(name, 8, &async, &ia), DAT_PROVIDER_NOT_FOUND);
    Pair p({}, {}, "local");
    expect_working(p.client, p.server);
  }).join();
  CHECK(lseek(output, 0, SEEK_END) == 0);
  close(output);
}

}  // namespace
}  // namespace test
