// A client's main function.
#pragma once

#include <functional>

#include "bench/driver/all_to_all.hpp"
#include "bench/driver/scale.hpp"
#include "bench/driver/stream.hpp"

namespace bench {

using Measure = std::function<Figures(const Job&)>;

/// Parses the arguments, and calls `body` in each process of a new team.
int launch(int argc, char** argv, const std::function<void(Team&, const Setup&, const Job&)>& body);

/// Measures `given` if it names its work, or else each job on standard input, and prints figures.
void serve(Team& team, const Job& given, const std::string& version, const Measure& measure);

template <Stack S>
int run_client(int argc, char** argv) {
  return launch(argc, argv, [](Team& team, const Setup& setup, const Job& given) {
    S stack(team, setup);
    stack.connect(1);
    serve(team, given, S::version(), [&](const Job& job) {
      if (job.work == "all-to-all") return AllToAll<S>(stack, team, setup, job).measure();
      require(team.size() == 2, "only work=all-to-all takes more than two processes");
      if (job.work == "scale") return Scale<S>(stack, team, setup, job).measure();
      if (job.work.ends_with("latency")) return PingPong<S>(stack, team, setup, job).measure();
      return Stream<S>(stack, team, setup, job).measure();
    });
  });
}

}  // namespace bench
