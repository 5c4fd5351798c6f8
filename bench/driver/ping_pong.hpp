// Latency: one message goes back and forth, by send or by RDMA write.
#pragma once

#include "bench/driver/session.hpp"

namespace bench {

template <Stack S>
class PingPong : Session<S> {
  using Base = Session<S>;
  using Base::buffers_, Base::depth_, Base::job_, Base::stack_, Base::team_;

 public:
  PingPong(S& stack, Team& team, const Setup& setup, const Job& job)
      : Base(stack, team, setup, job), writes_(job.work == "write-latency") {
    if (writes_) stack.expose(buffers_.region());
    fill(out_, team.rank());
  }

  Figures measure() {
    Figures figures = Base::measure(*this);
    figures["ns"] = figures["ns"] / 2 - static_cast<double>(delay_ns_);
    return figures;
  }

  void prepare(uint64_t count) {
    std::fill(in_.begin(), in_.end(), std::byte{});
    for (uint64_t number = 1; number <= kPostedAhead; ++number) post(number, count);
  }

  void run(uint64_t count) {
    const bool leads = team_.leads();
    for (uint64_t number = 1; number <= count; ++number) {
      // The reply shows that a write was placed.
      const Report report = std::min(this->admit(number, count, depth_), Report::kSoon);
      if (!leads) take(number);
      give(number, report);
      // While the message is on its way, replace the receive that was last used.
      if (number > 1) post(number - 1 + kPostedAhead, count);
      if (leads) take(number);
    }
    this->await_finished(count);
    if (!writes_) this->await_received(count);
  }

  void check(uint64_t count) const {
    if (!writes_) this->require_received(count);
    verify(in_.first(in_.size() - stamp_size(in_)), 1 - team_.rank());
  }

 private:
  static constexpr uint64_t kPostedAhead = 3;

  void post(uint64_t number, uint64_t count) {
    if (!writes_ && number <= count) stack_.receive(0, buffers_.region(), in_);
  }

  void give(uint64_t number, Report report) {
    if (delay_ns_ != 0) spin_for(delay_ns_);
    stamp(out_, number);  // The reply to the last message shows that its buffer is free.
    if (writes_) {
      stack_.write(buffers_.region(), out_, buffers_.offset_of(in_), report);
    } else {
      stack_.send(0, buffers_.region(), out_, report);
    }
  }

  void take(uint64_t number) {
    if (job_.passive) {
      while (!has_stamp(in_, number)) relax();
      if (!writes_) this->await_received(number);  // Only now, to empty the event queue.
    } else if (writes_) {
      while (!has_stamp(in_, number)) {
        this->poll();
        std::atomic_signal_fence(std::memory_order_seq_cst);  // The peer may store it directly.
      }
    } else {
      this->await_received(number);
      require(has_stamp(in_, number), "a message arrived out of turn");
    }
  }

  const bool writes_;
  const int64_t delay_ns_ = static_cast<int64_t>(job_.delay) * 1000;
  const Bytes out_ = buffers_.source();
  const Bytes in_ = buffers_.sink();
};

}  // namespace bench
