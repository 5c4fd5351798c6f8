// The processes of one client, and how they keep in step without the library under test.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bench/driver/machine.hpp"
#include "bench/driver/options.hpp"

namespace bench {

class Team {
 public:
  /// Runs `body` in new processes on the first allowed CPUs, with one each if there are enough.
  /// If one fails, the rest are ended. Returns the exit status.
  static int run(const Setup& setup, const std::function<void(Team&)>& body);

  size_t rank() const { return rank_; }
  size_t size() const { return size_; }
  bool leads() const { return rank_ == 0; }

  /// Moves the calling thread to the team's first or second CPU.
  void pin_thread(size_t cpu) const;

  /// Ends this process unless called again within `seconds`; 0 lifts the deadline.
  static void set_deadline(unsigned seconds);

  /// A barrier that sleeps.
  void meet();

  /// A barrier that spins, calling `meanwhile`.
  template <class Meanwhile>
  void meet(Meanwhile meanwhile) {
    meetings_ += size_;
    signals_.arrivals.fetch_add(1);
    while (signals_.arrivals.load() < meetings_) {
      meanwhile();
      make_way();
    }
  }

  /// For a loop that waits for another process, which may be waiting for this one's CPU.
  void make_way() const {
    if (crowded_) sched_yield();
  }

  /// Everybody's bytes, by rank. Sleeps.
  std::vector<std::string> gather_bytes(const std::string& mine);

  template <class Value>
  std::vector<Value> gather(const Value& mine) {
    std::vector<Value> all;
    for (const auto& bytes : gather_bytes({reinterpret_cast<const char*>(&mine), sizeof mine})) {
      std::memcpy(&all.emplace_back(), bytes.data(), sizeof mine);
    }
    return all;
  }

  /// The leader's value. Spins, so the processes stay on their cores.
  uint64_t follow(uint64_t value);

  /// Whether anybody says so. Spins.
  bool any(bool mine);

  /// How long a cache line takes to cross between the first two processes, as the leader sees it.
  double crossing_ns();

  /// How many receives the receiver has posted, or how many transfers are over.
  std::atomic<uint64_t>& credits() { return signals_.credits; }

  /// How many messages are ready to be read.
  std::atomic<uint64_t>& offers() { return signals_.offers; }

  /// Zeroed memory that all share, for the bare ring.
  std::span<std::byte> arena();

 private:
  // Two lines apart, since a processor may fetch lines in pairs.
  struct Signals {
    alignas(2 * kCacheLine) std::atomic<uint64_t> arrivals;
    alignas(2 * kCacheLine) std::atomic<uint64_t> value;
    alignas(2 * kCacheLine) std::atomic<uint64_t> ball;
    alignas(2 * kCacheLine) std::atomic<uint64_t> credits;
    alignas(2 * kCacheLine) std::atomic<uint64_t> offers;
  };
  struct Shared;

  Team(Shared& shared, size_t rank, const Setup& setup);

  Shared& shared_;
  Signals& signals_;
  size_t rank_;
  size_t size_;
  bool crowded_;  ///< More processes than CPUs.
  std::array<size_t, 2> cpus_;
  uint64_t meetings_ = 0;
  uint64_t bounces_ = 0;
};

}  // namespace bench
