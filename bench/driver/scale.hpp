// What idle connections cost: time to make, memory, CPU, and latency on the one that is active.
#pragma once

#include "bench/driver/ping_pong.hpp"

namespace bench {

template <Stack S>
class Scale : Session<S> {
  using Base = Session<S>;
  using Base::buffers_, Base::job_, Base::stack_, Base::team_;

 public:
  Scale(S& stack, Team& team, const Setup& setup, const Job& job)
      : Base(stack, team, setup, job), setup_(setup) {}

  Figures measure() {
    // The first connection also pays for what all of them share, so costs are counted from there.
    greet(0, 1);
    const size_t added = job_.connections - 1;
    resident_bytes();  // Its own first call takes memory.
    const int64_t resident = resident_bytes();
    team_.meet(relax);
    const int64_t start = now_ns();
    stack_.connect(added);
    greet(1, job_.connections);
    const int64_t connecting = now_ns() - start;
    const int64_t grown = resident_bytes() - resident;

    Figures figures = PingPong<S>(stack_, team_, setup_, job_).measure();
    figures["idle_load"] = larger(idle_load());
    if (added != 0) {
      figures["connect_ns"] = static_cast<double>(connecting) / added;
      figures["resident_bytes"] = larger(static_cast<double>(grown)) / added;
    }
    return figures;
  }

 private:
  /// Sends a message each way on each link, since a library may put off its work until then.
  void greet(size_t first, size_t end) {
    static_cast<Tally&>(stack_) = {};
    // The two sides may number their links differently; a queue of its own is ready on each.
    if (!setup_.srq) {
      for (size_t link = first; link < end; ++link) post(link);
    }
    for (size_t link = first; link < end; ++link) {
      const uint64_t number = link - first + 1;
      if (setup_.srq) post(link);
      if (!team_.leads()) this->await_received(number);
      stack_.send(link, buffers_.region(), buffers_.source(), Report::kSoon);
      this->await_received(number);
    }
    this->await_finished(end - first);
    team_.meet([this] { this->poll(); });
    this->require_received(end - first);
  }

  void post(size_t link) { stack_.receive(link, buffers_.region(), buffers_.sink()); }

  double larger(double mine) {
    const auto both = team_.gather(mine);
    return std::max(both[0], both[1]);
  }

  const Setup& setup_;
};

}  // namespace bench
