#pragma once

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test/support/fixtures.hpp"
#include "test/support/mapping.hpp"

namespace test {

/// Takes the pages of a region away. Whoever touches one sleeps for as long as this lives.
class Eviction {
 public:
  explicit Eviction(const Region& pages)
      : faults_(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK))) {
    if (faults_ < 0) skip("this user may not use userfaultfd");
    uffdio_api api{.api = UFFD_API};
    uffdio_register watch{{pages.address(), pages.size}, UFFDIO_REGISTER_MODE_MISSING};
    expect(ioctl(faults_, UFFDIO_API, &api) == 0 && ioctl(faults_, UFFDIO_REGISTER, &watch) == 0 &&
               madvise(pages.data, pages.size, MADV_DONTNEED) == 0,
           "the pages are taken away");
  }
  Eviction(const Eviction&) = delete;
  ~Eviction() { close(faults_); }

  void await_fault() const {
    pollfd request{.fd = faults_, .events = POLLIN};
    expect(poll(&request, 1, deadline() / kMillisecond) == 1, "somebody touches a page");
  }

 private:
  int faults_;
};

}  // namespace test
