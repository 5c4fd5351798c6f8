// Counts the user-space instructions of posts and polls, by single-stepping them (x86-64 only).
#pragma once

#include <sched.h>
#include <sys/resource.h>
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

/// A library's own threads could do the work that we mean to count. So they get the processor
/// only when nobody wants it, and a round in which one ran all the same is dropped.
inline void hold_back_other_threads() {
  cpu_set_t first{};
  CPU_SET(0, &first);
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t thread = std::stoi(task.path().filename());
    const sched_param none{};
    sched_setaffinity(thread, sizeof first, &first);
    if (thread != getpid()) sched_setscheduler(thread, SCHED_IDLE, &none);
  }
}

inline long turns_of_other_threads() {
  rusage ours{};
  rusage all{};
  getrusage(RUSAGE_THREAD, &ours);
  getrusage(RUSAGE_SELF, &all);
  return all.ru_nvcsw + all.ru_nivcsw - ours.ru_nvcsw - ours.ru_nivcsw;
}

inline void let_transfers_finish(unsigned transfers) {
  using Clock = std::chrono::steady_clock;
  const auto until = Clock::now() + std::chrono::milliseconds(3 + transfers);
  while (Clock::now() < until) continue;
}

/// Prints "name: instructions" for each operation: the median of the rounds that count.
/// `stack` has two connected ends, and its polls say whether they found a completion.
template <class Stack>
int run(Stack& stack) {
  constexpr size_t kRounds = 21;
  constexpr unsigned kMostTries = 2000;
  constexpr unsigned kBurst = 16;
  struct sigaction trap {};
  trap.sa_sigaction = on_step;
  trap.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &trap, nullptr);
  hold_back_other_threads();

  const unsigned frame = steps_in([] {});
  const auto cost = [&](auto action) { return steps_in(action) - frame; };
  std::map<std::string, std::vector<unsigned>> samples;
  size_t rounds = 0;
  for (unsigned tries = 0; rounds < kRounds && tries < kMostTries; ++tries) {
    const long turns = turns_of_other_threads();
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
    let_transfers_finish(1);
    round["lone send completion"] = completions(1, at_sender);
    round["lone receive completion"] = completions(1, at_receiver);
    round["post an RDMA write"] = cost([&] { stack.write(); });
    for (unsigned n = 1; n < kBurst; ++n) stack.write();
    let_transfers_finish(kBurst);
    round["completion in a burst of 16"] = completions(kBurst, at_sender) / kBurst;

    if (!on_time || turns != turns_of_other_threads()) continue;
    for (const auto& [name, value] : round) samples[name].push_back(value);
    ++rounds;
  }
  for (auto& [name, values] : samples) {
    std::sort(values.begin(), values.end());
    std::printf("%s: %u\n", name.c_str(), values[values.size() / 2]);
  }
  if (rounds < kRounds) std::fputs("too few rounds were undisturbed\n", stderr);
  std::fflush(stdout);
  return rounds < kRounds ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace count
