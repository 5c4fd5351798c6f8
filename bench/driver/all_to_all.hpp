// More processes than cores: in each round, every process sends a word to every other.
#pragma once

#include <utility>

#include "bench/driver/session.hpp"

namespace bench {

template <Stack S>
class AllToAll : Session<S> {
  using Base = Session<S>;
  using Base::buffers_, Base::depth_, Base::stack_, Base::team_;

 public:
  AllToAll(S& stack, Team& team, const Setup& setup, const Job& job)
      : Base(stack, team, setup, job, kSlots), peers_(team.size() - 1) {
    require(setup.srq && job.size == 8, "work=all-to-all needs srq=on and size=8");
    require(depth_ >= 4 * peers_, "work=all-to-all needs a depth of 4 for each peer");
  }

  Figures measure() {
    Figures figures = Base::measure(*this, kSlots / peers_);
    const auto slowest = team_.gather(slowest_ns_);
    figures["slowest_ns"] = static_cast<double>(*std::max_element(slowest.begin(), slowest.end()));
    return figures;
  }

  void prepare(uint64_t rounds) {
    posted_ = 0;
    slowest_ns_ = 0;
    top_up(rounds);
  }

  void run(uint64_t rounds) {
    int64_t start = now_ns();
    for (uint64_t round = 1; round <= rounds; ++round) {
      if (round * peers_ > depth_) this->await_finished(round * peers_ - depth_);
      stamp(buffers_.source(round), round);
      for (size_t link = 0; link < peers_; ++link) {
        stack_.send(link, buffers_.region(), buffers_.source(round), Report::kSoon);
      }
      top_up(rounds);
      this->await_received(round * peers_);
      const int64_t end = now_ns();
      slowest_ns_ = std::max(slowest_ns_, end - std::exchange(start, end));
    }
    this->await_finished(rounds * peers_);
  }

  /// Messages land in any order, so it is their sum that is known.
  void check(uint64_t rounds) const {
    this->require_received(rounds * peers_);
    uint64_t sum = 0;
    for (uint64_t message = 0; message < posted_; ++message) {
      uint64_t round = 0;
      std::memcpy(&round, buffers_.sink(message).data(), sizeof round);
      sum += round;
    }
    require(sum == peers_ * rounds * (rounds + 1) / 2, "a payload arrived damaged");
  }

 private:
  static constexpr size_t kSlots = 1 << 14;

  void top_up(uint64_t rounds) {
    const uint64_t wanted = std::min(rounds * peers_, stack_.received + depth_);
    while (posted_ < wanted) {
      const Bytes sink = buffers_.sink(posted_++);
      stamp(sink, 0);
      stack_.receive(0, buffers_.region(), sink);
    }
  }

  const size_t peers_;
  uint64_t posted_ = 0;
  int64_t slowest_ns_ = 0;
};

}  // namespace bench
