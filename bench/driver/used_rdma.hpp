// RDMA of data that is used: one process writes every byte of each message, and the other checks
// it.
#pragma once

#include <bit>

#include "bench/driver/session.hpp"

namespace bench {

/// The leader writes or reads. RDMA tells its target nothing, so the two sides hand buffers to
/// each other through the team's counters, which cost every library the same.
template <Stack S>
class UsedRdma : Session<S> {
  using Base = Session<S>;
  using Base::buffers_, Base::stack_, Base::team_;

 public:
  UsedRdma(S& stack, Team& team, const Setup& setup, const Job& job)
      : Base(stack, team, setup, job, std::bit_ceil(window_for(setup, job))),
        window_(window_for(setup, job)),
        reads_(job.work == "read") {
    require(job.size % 8 == 0, "used=on needs whole words for RDMA");
    stack.expose(buffers_.region());
  }

  Figures measure() { return Base::measure(*this); }

  void prepare(uint64_t) {
    if (team_.leads() != reads_) return;
    for (uint64_t slot = 0; slot < std::bit_ceil(window_); ++slot) {
      std::ranges::fill(buffers_.sink(slot), std::byte{});
    }
    team_.credits() = 0;
    team_.offers() = 0;
  }

  void run(uint64_t count) {
    if (reads_) return team_.leads() ? read_all(count) : offer_all(count);
    team_.leads() ? write_all(count) : watch_all(count);
  }

  void check(uint64_t count) const {
    if (team_.leads() == reads_) verify(buffers_.sink(count), count);
  }

 private:
  void produce(uint64_t number) {
    while (number > team_.credits().load(std::memory_order_acquire) + window_) this->poll();
    fill(buffers_.source(number), number);
  }

  /// The peers do not promise that the tail lands last. A damaged message stalls the job.
  void consume(uint64_t number) {
    const Bytes sink = buffers_.sink(number);
    while (!has_tail(sink, number) || !holds(sink, number)) this->poll();
    team_.credits().store(number, std::memory_order_release);
  }

  void write_all(uint64_t count) {
    for (uint64_t number = 1; number <= count; ++number) {
      const Report report = this->admit(number, count, window_);
      produce(number);
      stack_.write(buffers_.region(), buffers_.source(number),
                   buffers_.offset_of(buffers_.sink(number)), report);
    }
    this->await_finished(count);
  }

  void watch_all(uint64_t count) {
    for (uint64_t number = 1; number <= count; ++number) consume(number);
  }

  void offer_all(uint64_t count) {
    for (uint64_t number = 1; number <= count; ++number) {
      produce(number);
      team_.offers().store(number, std::memory_order_release);
      stack_.poll();
    }
  }

  void read_all(uint64_t count) {
    for (uint64_t asked = 0, checked = 0; checked < count;) {
      if (asked < team_.offers().load(std::memory_order_acquire)) {
        ++asked;
        stack_.read(buffers_.region(), buffers_.sink(asked),
                    buffers_.offset_of(buffers_.source(asked)), Report::kSoon);
      } else if (stack_.finished == checked) {
        this->poll();
      }
      if (stack_.finished > checked) consume(++checked);
    }
  }

  const uint64_t window_;
  const bool reads_;
};

}  // namespace bench
