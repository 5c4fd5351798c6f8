#include "test/reliability/seccomp.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "test/support/catch.hpp"
#include "test/support/child.hpp"

namespace test {
namespace {

std::atomic<std::uint64_t> counted;
std::atomic<std::uint64_t> timers_set;

int install(std::vector<sock_filter> code, unsigned flags) {
  const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

int listen_with(std::uint32_t verdict) {
  return install({BPF_STMT(BPF_RET | BPF_K, verdict)}, SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

}  // namespace

void deny(std::initializer_list<long> calls, int error) {
  std::vector<sock_filter> code{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const long call : calls) {
    code.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(call), 0, 1));
    code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error));
  }
  code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  expect(install(code, 0) == 0, "the filter is installed");
  for (const long call : calls) {
    expect(syscall(call, -1, 0, 0, 0, 0, 0) < 0 && errno == error, "the filter works");
  }
}

void count_system_calls() {
  static std::atomic<int> listener{-1};
  std::thread([] {
    while (listener < 0) std::this_thread::yield();
    for (;;) {
      seccomp_notif call{};
      if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
      ++counted;
      timers_set += call.data.nr == SYS_timerfd_settime;
      seccomp_notif_resp go_on{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
      ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &go_on);
    }
  }).detach();
  listener = listen_with(SECCOMP_RET_USER_NOTIF);
  getppid();
  expect(counted > 0, "system calls are counted");
}

std::uint64_t system_calls() { return counted; }

std::uint64_t timer_calls() { return timers_set; }

void require_seccomp() {
  const Child probe([](const Channel& parent) { parent.put(listen_with(SECCOMP_RET_ALLOW) >= 0); });
  if (!probe.get<bool>()) skip("seccomp is not available");
}

}  // namespace test
