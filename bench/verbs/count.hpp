// Counts the user-space instructions of posts and polls, by single-stepping them (x86-64 only).
#pragma once

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <x86intrin.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <map>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace count {

inline constexpr uint32_t kMessageSize = 8;

inline std::atomic<unsigned> steps;

inline void on_step(int /*signal*/, siginfo_t* /*info*/, void* context) {
  static greg_t last;
  const greg_t here = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  if (std::exchange(last, here) != here) ++steps;  // A string instruction traps at each repeat.
}

template <class Action>
[[gnu::noinline]] unsigned steps_in(Action action) {
  constexpr uint64_t kTrapFlag = 0x100;
  steps = 0;
  __writeeflags(__readeflags() | kTrapFlag);
  action();
  __writeeflags(__readeflags() & ~kTrapFlag);
  return steps;
}

inline void let_transfers_finish() { std::this_thread::sleep_for(std::chrono::milliseconds(200)); }

/// A library's own threads would do some of the work that we mean to count. So a child process
/// stops them, as a debugger would, once they have gone to sleep.
inline void stop_other_threads() {
  let_transfers_finish();
  const std::string self = std::to_string(getpid());
  int stopped[2];
  if (pipe(stopped) != 0) std::abort();
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const auto& task : std::filesystem::directory_iterator("/proc/" + self + "/task")) {
      if (task.path().filename() == self) continue;
      const pid_t thread = std::stoi(task.path().filename());
      if (ptrace(PTRACE_ATTACH, thread, 0, 0) != 0) std::_Exit(EXIT_FAILURE);
      waitpid(thread, nullptr, __WALL);
    }
    if (write(stopped[1], "", 1) == 1) pause();
  }
  close(stopped[1]);
  if (char sign = 0; read(stopped[0], &sign, 1) == 1) return;
  std::fputs("the library's threads could not be stopped\n", stderr);
  std::_Exit(EXIT_FAILURE);
}

/// Prints "name: instructions" for each operation: the median of a few rounds.
/// `stack` has two connected ends, and its polls say whether they found a completion.
template <class Stack>
int run(Stack& stack) {
  constexpr size_t kRounds = 5;
  constexpr unsigned kMostTries = 20;
  constexpr unsigned kBurst = 16;
  struct sigaction trap {};
  trap.sa_sigaction = on_step;
  trap.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &trap, nullptr);
  stop_other_threads();
  // The steady state of a program that polls from one thread.
  for (int n = 0; n < 5000; ++n) stack.poll_sender(), stack.poll_receiver();

  const unsigned frame = steps_in([] {});
  const auto cost = [&](auto action) { return steps_in(action) - frame; };
  std::map<std::string, std::vector<unsigned>> samples;
  size_t rounds = 0;
  for (unsigned tries = 0; rounds < kRounds && tries < kMostTries; ++tries) {
    std::map<std::string, unsigned> round;
    bool on_time = true;
    const auto completions = [&](unsigned count, auto poll) {
      unsigned total = 0;
      for (bool found = false; count > 0; count -= found) {
        total += cost([&] { found = poll(); });
        on_time &= found;
      }
      return total;
    };
    const auto at_sender = [&] { return stack.poll_sender(); };
    const auto at_receiver = [&] { return stack.poll_receiver(); };

    round["empty poll"] = cost(at_receiver);
    round["post a receive"] = cost([&] { stack.receive(); });
    round["post a send"] = cost([&] { stack.send(); });
    let_transfers_finish();
    round["lone send completion"] = completions(1, at_sender);
    round["lone receive completion"] = completions(1, at_receiver);
    round["post an RDMA write"] = cost([&] { stack.write(); });
    for (unsigned n = 1; n < kBurst; ++n) stack.write();
    let_transfers_finish();
    round["completion in a burst of 16"] = completions(kBurst, at_sender) / kBurst;

    if (!on_time) continue;
    for (const auto& [name, value] : round) samples[name].push_back(value);
    ++rounds;
  }
  for (auto& [name, values] : samples) {
    std::sort(values.begin(), values.end());
    std::printf("%s: %u\n", name.c_str(), values[values.size() / 2]);
  }
  if (rounds < kRounds) std::fputs("too few rounds found their completions waiting\n", stderr);
  std::fflush(stdout);
  return rounds < kRounds ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace count
