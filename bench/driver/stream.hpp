// Rate and bandwidth: the leader keeps a window of sends, writes or reads in flight.
#pragma once

#include <bit>

#include "bench/driver/session.hpp"

namespace bench {

template <Stack S>
class Stream : Session<S> {
  using Base = Session<S>;
  using Base::buffers_, Base::job_, Base::stack_, Base::team_;

 public:
  Stream(S& stack, Team& team, const Setup& setup, const Job& job)
      : Base(stack, team, setup, job, job.used ? std::bit_ceil(window_for(setup, job)) : 1),
        window_(window_for(setup, job)),
        sends_(job.work == "send"),
        reads_(job.work == "read"),
        registers_(job.work == "register") {
    require(sends_ || !job.used, "used=on needs work=send, write or read");
    require(!sends_ || job.nap == 0, "nap= needs work=write");
    if (!sends_) stack.expose(buffers_.region());
    fill(buffers_.source(), kHotSeed);
  }

  Figures measure() { return Base::measure(*this); }

  void prepare(uint64_t count) {
    if (!gets_data()) return;
    const Bytes sink = buffers_.sink();
    std::fill(sink.begin(), sink.end(), std::byte{});
    team_.credits() = 0;
    if (!sends_) return;
    const uint64_t posted = std::min(window_, count);
    for (uint64_t number = 1; number <= posted; ++number) post(number);
    team_.credits() = posted;
  }

  void run(uint64_t count) {
    if (!team_.leads()) {
      if (sends_) receive_all(count);
      if (job_.nap != 0) doze();
      return;
    }
    sends_ ? send_all(count) : access_all(count);
    this->await_finished(count);
    if (job_.nap != 0) team_.credits() = count;
  }

  void check(uint64_t count) const {
    if (!gets_data()) return;
    if (sends_) this->require_received(count);
    verify(buffers_.sink(count), job_.used ? count : kHotSeed);
  }

 private:
  static constexpr uint64_t kHotSeed = 0;

  bool gets_data() const { return team_.leads() == reads_; }
  void post(uint64_t number) { stack_.receive(0, buffers_.region(), buffers_.sink(number)); }

  void send_all(uint64_t count) {
    uint64_t allowed = job_.credits ? 0 : count;
    for (uint64_t number = 1; number <= count; ++number) {
      const Report report = this->admit(number, count, window_);
      while (number > allowed) {
        allowed = team_.credits().load(std::memory_order_acquire);
        if (number > allowed) this->poll();
      }
      if (job_.used) fill(buffers_.source(number), number);
      stack_.send(0, buffers_.region(), buffers_.source(number), report);
    }
  }

  void receive_all(uint64_t count) {
    uint64_t granted = window_;
    for (uint64_t number = 1; number <= count; ++number) {
      this->await_received(number);
      if (job_.used) verify(buffers_.sink(number), number);
      const uint64_t next = number + window_;
      if (next > count) continue;
      post(next);
      if (job_.credits && (4 * (next - granted) >= window_ || next == count)) {
        team_.credits().store(granted = next, std::memory_order_release);
      }
    }
  }

  /// A target that is busy elsewhere, until the leader says that it has finished.
  void doze() {
    while (team_.credits() == 0) {
      sleep_for(static_cast<int64_t>(job_.nap) * 1000);
      if (!job_.passive) stack_.poll();
    }
  }

  void access_all(uint64_t count) {
    const Bytes source = buffers_.source();
    const Bytes sink = buffers_.sink();
    for (uint64_t number = 1; number <= count; ++number) {
      if (registers_) {
        write_alone(typename S::Region(stack_, source), number);
      } else if (reads_) {
        stack_.read(buffers_.region(), sink, buffers_.offset_of(source),
                    this->admit(number, count, window_));
      } else if (window_ == 1) {
        write_alone(buffers_.region(), number);
      } else {
        stack_.write(buffers_.region(), source, buffers_.offset_of(sink),
                     this->admit(number, count, window_));
      }
    }
  }

  void write_alone(const typename S::Region& region, uint64_t number) {
    stack_.write(region, buffers_.source(), buffers_.offset_of(buffers_.sink()), Report::kPlaced);
    this->await_finished(number);
  }

  const uint64_t window_;
  const bool sends_;
  const bool reads_;
  const bool registers_;
};

}  // namespace bench
