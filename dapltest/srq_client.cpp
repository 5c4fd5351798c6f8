// The sending side of the SRQ test.

#include <algorithm>
#include <deque>

#include "dapltest/buffer.hpp"
#include "dapltest/sides.hpp"
#include "dapltest/srq_protocol.hpp"
#include "dapltest/statistics.hpp"
#include "dapltest/workers.hpp"

namespace dapltest {
namespace {

constexpr uint32_t kBurstsPerConnection = 32;

/// One endpoint and its stream of messages.
class Sender {
 public:
  Sender(const Context& context, DAT_PZ_HANDLE pz, const DAT_EP_ATTR& attributes,
         const SrqTest& test, uint32_t number)
      : test_(test),
        number_(number),
        slots_(context.adapter, pz, {test.shape.bytes(), kSrqBurst}, kLocalAccess),
        endpoint_(context, pz, attributes) {}

  bool done() const noexcept { return acknowledged_ == test_.load.iterations; }
  uint64_t bytes_sent() const noexcept { return bytes_sent_; }

  void connect(const Destination& server) {
    endpoint_.connect(server, std::to_string(number_) + '\0');
  }

  void post_burst() {
    endpoint_.post_receive({}, acknowledged_);
    const uint32_t count = std::min(kSrqBurst, test_.load.iterations - posted_);
    for (DAT_LMR_TRIPLET& slot : slots_.segments().first(count)) {
      const SrqMessage message(test_, number_, posted_);
      slot.segment_length = message.length;
      message.pattern.fill({&slot, 1});
      endpoint_.post_send({&slot, 1}, posted_++);
      bytes_sent_ += message.length;
    }
  }

  void finish_burst(const Destination& server) {
    for (uint32_t sequence = acknowledged_; sequence < posted_; ++sequence) {
      endpoint_.reap_request("a send", sequence, SrqMessage(test_, number_, sequence).length);
    }
    endpoint_.reap_receive("an acknowledgement", acknowledged_, 0);
    acknowledged_ = posted_;

    if (done()) {
      endpoint_.disconnect();
    } else if ((posted_ / kSrqBurst + number_) % kBurstsPerConnection == 0) {
      // Endpoints take turns, so that the server resets each one amid the others' traffic.
      endpoint_.disconnect();
      endpoint_.reset();
      connect(server);
    }
  }

 private:
  const SrqTest& test_;
  const uint32_t number_;
  Buffer slots_;
  Endpoint endpoint_;
  uint32_t posted_ = 0;
  uint32_t acknowledged_ = 0;
  uint64_t bytes_sent_ = 0;
};

class SrqClient final : public ClientSide {
 public:
  SrqClient(const Context& context, const SrqTest& test)
      : patience_(context.patience),
        test_(test),
        pz_(context.adapter.make_pz()),
        senders_by_thread_(test.load.threads) {
    const DAT_EP_ATTR attributes = ep_attributes(context.adapter, 1, kSrqBurst);
    check_fits(context.adapter, attributes, Transfer::kSend, test.shape.contiguous());
    const Context own = context.with(test.load.poll ? WaitMode::kPoll : WaitMode::kBlock);
    for (uint32_t number = 0; number < test.load.connections(); ++number) {
      senders_by_thread_[number / test.load.endpoints].emplace_back(own, pz_, attributes, test_,
                                                                    number);
    }
  }

  Request request() const override { return test_; }

  std::string run(const Destination& server, bool) override {
    const Seconds taken = run_workers(test_.load.threads, patience_, [&](uint32_t thread) {
      return run_thread(senders_by_thread_[thread], server);
    });
    Totals totals;
    for (const auto& senders : senders_by_thread_) {
      for (const Sender& sender : senders) {
        totals.operations += test_.load.iterations;
        totals.bytes_sent += static_cast<double>(sender.bytes_sent());
      }
    }
    return statistics_table(test_.load, totals, taken);
  }

 private:
  Seconds run_thread(std::deque<Sender>& senders, const Destination& server) {
    for (Sender& sender : senders) sender.connect(server);
    const auto start = Clock::now();
    while (!senders.front().done()) {
      patience_.throw_if_cancelled();
      for (Sender& sender : senders) sender.post_burst();
      for (Sender& sender : senders) sender.finish_burst(server);
    }
    return Clock::now() - start;
  }

  Patience& patience_;
  const SrqTest test_;
  PzHandle pz_;
  std::vector<std::deque<Sender>> senders_by_thread_;
};

}  // namespace

std::unique_ptr<ClientSide> make_client_side(const Context& context, const SrqTest& test) {
  return std::make_unique<SrqClient>(context, test);
}

}  // namespace dapltest
