// The memory that a library keeps when every process of a large job talks to every other.
#pragma once

#include <malloc.h>

#include <numeric>

#include "bench/driver/session.hpp"

namespace bench {

template <Stack S>
class Footprint {
 public:
  /// `unopened` is this process's share of memory from before `stack`, which has no link yet.
  Footprint(S& stack, Team& team, const Job& job, int64_t unopened)
      : stack_(stack),
        team_(team),
        peers_(team.size() - 1),
        buffers_(stack, job, 1),
        not_the_librarys_(unopened + static_cast<int64_t>(buffers_.region().bytes().size())) {
    // glibc reserves 64 MiB for each thread that allocates, which is not the cost of a peer.
    mallopt(M_ARENA_MAX, 1);
    fill(buffers_.source(), 0);
  }

  Figures measure() {
    Team::set_deadline(kSeconds);
    const int64_t unconnected = address_space_bytes();
    int64_t address_space = 0;
    double after_small = 0;
    Figures figures = measure_once(team_, [&] {
      const int64_t start = now_ns();
      stack_.connect(1);
      for (int round = 0; round < kSmallRounds; ++round) exchange(kSmallBurst, 8);
      // Between two meetings, so that nobody has gone on to the large messages.
      team_.meet();
      address_space = address_space_bytes() - unconnected;
      after_small = kept_by_all();
      for (int round = 0; round < kLargeRounds; ++round) exchange(1, buffers_.source().size());
      return static_cast<double>(now_ns() - start);
    });
    verify(buffers_.sink(), 0);
    figures["total_bytes"] = kept_by_all();
    figures["pair_bytes"] = 2 * after_small / static_cast<double>(team_.size() * peers_);
    figures["address_bytes"] =
        static_cast<double>(std::ranges::max(team_.gather(address_space))) / peers_;
    return figures;
  }

 private:
  static constexpr unsigned kSeconds = 180;
  static constexpr int kSmallRounds = 16;
  static constexpr int kLargeRounds = 2;
  static constexpr uint64_t kSmallBurst = 4;

  /// Every message is the same, and lands in the same buffer, or the job itself would not fit.
  void exchange(uint64_t burst, size_t size) {
    const uint64_t end = stack_.received + burst * peers_;
    for (uint64_t i = 0; i < burst * peers_; ++i) {
      stack_.receive(i / burst, buffers_.region(), buffers_.sink().first(size));
    }
    for (uint64_t i = 0; i < burst * peers_; ++i) {
      stack_.send(i / burst, buffers_.region(), buffers_.source().first(size),
                  (i + 1) % burst == 0 ? Report::kSoon : Report::kLater);
    }
    while (stack_.received < end || stack_.finished < end) stack_.wait();
  }

  double kept_by_all() {
    team_.meet();
    const auto shares = team_.gather(memory_share_bytes() - not_the_librarys_);
    return std::accumulate(shares.begin(), shares.end(), 0.0);
  }

  S& stack_;
  Team& team_;
  const size_t peers_;
  const Buffers<S> buffers_;
  const int64_t not_the_librarys_;
};

}  // namespace bench
