// A client's main function.
#pragma once

#include <functional>

#include "bench/driver/all_to_all.hpp"
#include "bench/driver/extended.hpp"
#include "bench/driver/footprint.hpp"
#include "bench/driver/pauses.hpp"
#include "bench/driver/scale.hpp"
#include "bench/driver/stream.hpp"
#include "bench/driver/threads.hpp"
#include "bench/driver/used_rdma.hpp"

namespace bench {

using Measure = std::function<Figures(const Job&)>;

/// Parses the arguments, and calls `body` in each process of a new team.
int launch(int argc, char** argv, const std::function<void(Team&, const Setup&, const Job&)>& body);

/// Measures `given` if it names its work, or else each job on standard input, and prints figures.
void serve(Team& team, const Job& given, const std::string& version, const Measure& measure);

template <Stack S>
Figures measure_pair(S& stack, Team& team, const Setup& setup, const Job& job) {
  require(team.size() == 2, "this work takes two processes");
  const std::string& work = job.work;
  if (work == "threads" || work == "waiter" || work == "slow-page") {
    if constexpr (ThreadedStack<S>) {
      if (work == "threads") return ThreadRate<S>(stack, team, job).measure();
      return Neighbour<S>(stack, team, job).measure();
    }
    fail("this client has one thread");
  }
  if (work == "add" || work == "immediate-latency") {
    require(setup.extended, "this work needs extended=on");
    if constexpr (ExtendedStack<S>) {
      if (work == "add") return Adds<S>(stack, team, setup, job).measure();
      return ImmediatePingPong<S>(stack, team, setup, job).measure();
    }
    fail("this client has no atomics or immediate data");
  }
  if (work == "after-polling") return AfterPolling<S>(stack, team, setup, job).measure();
  if (work == "reply") return ReplyThenBlock<S>(stack, team, setup, job).measure();
  if (work == "scale") return Scale<S>(stack, team, setup, job).measure();
  if (work.ends_with("latency")) return PingPong<S>(stack, team, setup, job).measure();
  if (job.used && (work == "write" || work == "read")) {
    return UsedRdma<S>(stack, team, setup, job).measure();
  }
  return Stream<S>(stack, team, setup, job).measure();
}

template <Stack S>
int run_client(int argc, char** argv) {
  return launch(argc, argv, [](Team& team, const Setup& setup, const Job& given) {
    team.meet();  // A process's share of what it inherited depends on how many have started.
    const int64_t unopened = memory_share_bytes();
    S stack(team, setup);
    bool connected = false;
    serve(team, given, S::version(), [&](const Job& job) {
      const bool first = !std::exchange(connected, true);
      if (job.work == "footprint") {
        require(first, "work=footprint must be a client's first job");
        return Footprint<S>(stack, team, job, unopened).measure();
      }
      if (first) stack.connect(1);
      if (job.work == "all-to-all") return AllToAll<S>(stack, team, setup, job).measure();
      return measure_pair(stack, team, setup, job);
    });
  });
}

}  // namespace bench
