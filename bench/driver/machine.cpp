#include "bench/driver/machine.hpp"

#include <sys/resource.h>

#include <chrono>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>

#include "bench/driver/failure.hpp"

namespace bench {
namespace {

int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

int64_t other_threads_ns() {
  const int64_t own = read_clock(CLOCK_THREAD_CPUTIME_ID);
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) - own;
}

}  // namespace

int64_t now_ns() { return read_clock(CLOCK_MONOTONIC); }

void spin_for(int64_t ns) {
  const int64_t end = now_ns() + ns;
  while (now_ns() < end) continue;
}

Scheduling Scheduling::so_far() {
  rusage usage{};
  checked(getrusage(RUSAGE_THREAD, &usage), "getrusage");
  int64_t running = 0;
  int64_t ready = 0;  // Stays so if the kernel keeps no such figures.
  std::ifstream("/proc/thread-self/schedstat") >> running >> ready;
  return {usage.ru_nvcsw, usage.ru_nivcsw, ready - other_threads_ns()};
}

int64_t resident_bytes() {
  // This file counts pages; the figures in statm are approximate.
  std::ifstream totals("/proc/self/smaps_rollup");
  for (std::string word; totals >> word;) {
    int64_t kib = 0;
    if (word == "Rss:" && totals >> kib) return kib * 1024;
  }
  fail("no Rss in /proc/self/smaps_rollup");
}

double idle_load() {
  using std::chrono::milliseconds;
  std::this_thread::sleep_for(milliseconds(10));  // Lets a library notice that polling has ended.
  const int64_t start = now_ns();
  const int64_t used = other_threads_ns();
  std::this_thread::sleep_for(milliseconds(40));
  return static_cast<double>(std::max<int64_t>(other_threads_ns() - used, 0)) /
         static_cast<double>(now_ns() - start);
}

}  // namespace bench
