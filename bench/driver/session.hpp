// One process's side of one job: what every loop shares, and the timing around it.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "bench/driver/buffers.hpp"

namespace bench {

using Figures = std::map<std::string, double>;

inline double median(std::vector<int64_t> samples) {
  std::ranges::sort(samples);
  return static_cast<double>(samples[samples.size() / 2]);
}

/// The transfers that a stream keeps in flight. A used message needs a buffer of its own, so fewer
/// of those are: they should stay in cache.
inline uint64_t window_for(const Setup& setup, const Job& job) {
  const size_t in_flight = job.used ? 256 << 10 : 8 << 20;
  const size_t by_size = std::max<size_t>(in_flight / job.size, 4);
  return std::min(job.window != 0 ? job.window : by_size, setup.depth);
}

/// The figures of work that runs once and returns its own time. A process that is done sleeps.
template <class Work>
Figures measure_once(Team& team, Work work) {
  Figures figures = {{"disturbed", 0}, {"crossing_before", team.crossing_ns()}};
  figures["ns"] = work();
  team.meet();
  figures["crossing_after"] = team.crossing_ns();
  return figures;
}

template <Stack S>
class Session {
 protected:
  Session(S& stack, Team& team, const Setup& setup, const Job& job, size_t slots = 1)
      : stack_(stack),
        team_(team),
        job_(job),
        depth_(setup.depth),
        waits_(setup.waits),
        buffers_(stack, job, slots) {}

  // A region must outlive the peer's use of it.
  ~Session() {
    if (std::uncaught_exceptions() == 0) team_.meet([this] { poll(); });
  }

  void poll() {
    if (stack_.poll()) return;
    if (job_.pause) relax();
    if (job_.yields) sched_yield();
  }

  void await_received(uint64_t count) {
    while (stack_.received < count) waits_ ? stack_.wait() : poll();
  }

  void await_finished(uint64_t count) {
    while (stack_.finished < count) poll();
  }

  /// Makes room for transfer `number` of `count`, counted from 1, and says how to report it.
  Report admit(uint64_t number, uint64_t count, uint64_t window) {
    if (number > window) await_finished(number - window);
    if (number == count) return Report::kPlaced;
    if (4 * ++unreported_ < window) return Report::kLater;
    unreported_ = 0;
    return Report::kSoon;
  }

  void require_received(uint64_t count) const {
    require(stack_.received == count && stack_.received_bytes == count * job_.size,
            "the number or length of the messages is wrong");
  }

  /// Runs ever longer batches, which warm everything up, until one lasts about as long as the job
  /// asks; the figures are that batch's. Only `loop.run` is timed.
  template <class Loop>
  Figures measure(Loop& loop, uint64_t most = UINT32_MAX) {
    const double wanted = static_cast<double>(job_.ms) * 1e6;
    Figures figures;
    for (uint64_t count = 2, batch = 0; count != 0; ++batch) {
      figures = time_batch(loop, count);
      const double each = figures["ns"];
      const double lasted = each * static_cast<double>(count);
      const bool done = batch >= 2 && (lasted >= wanted * 0.6 || count == most);
      const double next = lasted < wanted / 12 ? std::min(lasted * 16, wanted / 6) : wanted;
      count = team_.follow(done ? 0 : std::clamp<uint64_t>(next / each, 2, most));
    }
    return figures;
  }

  S& stack_;
  Team& team_;
  const Job job_;
  const size_t depth_;
  const bool waits_;
  const Buffers<S> buffers_;

 private:
  template <class Loop>
  Figures time_batch(Loop& loop, uint64_t count) {
    static_cast<Tally&>(stack_) = {};
    unreported_ = 0;
    const double crossing_before = team_.crossing_ns();
    loop.prepare(count);
    const Scheduling before = Scheduling::so_far();
    team_.meet(relax);

    const int64_t start = now_ns();
    loop.run(count);
    team_.meet([this] { poll(); });
    const int64_t lasted = now_ns() - start;

    const Scheduling after = Scheduling::so_far();
    const bool preempted = after.preemptions != before.preemptions;
    const bool disturbed = preempted && after.held_up_ns - before.held_up_ns > lasted / 12;
    const auto each = [&](int64_t total) { return static_cast<double>(total) / count; };
    Figures figures = {{"ns", each(lasted)},
                       {"sleeps", each(after.sleeps - before.sleeps)},
                       {"disturbed", team_.any(disturbed)},
                       {"crossing_before", crossing_before},
                       {"crossing_after", team_.crossing_ns()}};
    loop.check(count);
    return figures;
  }

  uint64_t unreported_ = 0;
};

}  // namespace bench
