// The performance test (-T P): bandwidth and latency of RDMA to a server that only waits.

#include <algorithm>
#include <ctime>

#include "dapltest/buffer.hpp"
#include "dapltest/sides.hpp"
#include "dapltest/statistics.hpp"
#include "dapltest/wire.hpp"

namespace dapltest {
namespace {

/// The server sends its memory entry, and the client ends the test with a message as long.
constexpr Shape kNotice{kMemoryEntrySize};
constexpr uint64_t kNoticeCookie = 0;

/// Shortens the pipeline to what the adapter allows.
PerformanceTest fitted(PerformanceTest test, const DAT_IA_ATTR& limits) {
  DAT_COUNT most = std::min(limits.max_dto_per_ep, limits.max_evd_qlen);
  if (test.transfer == Transfer::kRead) {
    most = std::min({most, limits.max_rdma_read_per_ep_in, limits.max_rdma_read_per_ep_out});
  }
  if (most <= 0) throw Failure(text("the adapter cannot do %s", name_of(test.transfer)));
  test.depth = std::min({test.depth, test.iterations, static_cast<uint32_t>(most)});
  return test;
}

DAT_EP_ATTR attributes_for(const Adapter& adapter, const PerformanceTest& test) {
  const auto depth = static_cast<DAT_COUNT>(test.depth);
  DAT_EP_ATTR attributes = ep_attributes(adapter, 1, depth);
  if (test.transfer == Transfer::kRead) {
    attributes.max_rdma_read_in = attributes.max_rdma_read_out = depth;
  }
  check_fits(adapter, attributes, test.transfer, test.shape);
  return attributes;
}

Seconds cpu_time() noexcept { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

/// What both sides hold.
class Performance {
 protected:
  Performance(const Context& context, const PerformanceTest& test, Shape data_shape)
      : test_(fitted(test, context.adapter.limits())),
        attributes_(attributes_for(context.adapter, test_)),
        pz_(context.adapter.make_pz()),
        data_(context.adapter, pz_, data_shape),
        notice_in_(context.adapter, pz_, kNotice, kLocalAccess),
        notice_out_(context.adapter, pz_, kNotice, kLocalAccess),
        endpoint_(context, pz_, attributes_) {
    endpoint_.post_receive(notice_in_.segments(), kNoticeCookie);
  }

  /// Memory that was never written is all one page of zeros, which would flatter the figures.
  void touch_data() {
    for (const DAT_LMR_TRIPLET& segment : data_.segments()) {
      const auto bytes = Buffer::bytes_of(segment);
      std::fill(bytes.begin(), bytes.end(), std::byte{0xa5});
    }
  }

  const PerformanceTest test_;
  const DAT_EP_ATTR attributes_;
  PzHandle pz_;
  Buffer data_, notice_in_, notice_out_;
  Endpoint endpoint_;
};

class PerformanceClient final : public ClientSide, Performance {
 public:
  PerformanceClient(const Context& context, const PerformanceTest& test)
      : Performance(context, test, test.shape) {}

  Request request() const override { return test_; }

  std::string run(const Destination& first_listener, bool) override {
    touch_data();
    endpoint_.connect(first_listener);
    endpoint_.reap_receive("the server's memory entry", kNoticeCookie, kNotice.bytes());
    target_ = decode_memory_entry(notice_in_.bytes(), test_.shape.bytes());

    measure_bandwidth();
    measure_latency();

    endpoint_.send("the end message", notice_out_.segments());
    endpoint_.disconnect();
    return statistics_table(test_, timings_);
  }

 private:
  void post(uint32_t number) {
    endpoint_.post_rdma(test_.transfer, data_.segments(), target_, number);
  }

  void reap(uint32_t number) { endpoint_.reap_request("an RDMA transfer", number, data_.size()); }

  void measure_bandwidth() {
    endpoint_.requests().set_mode(test_.poll ? WaitMode::kPoll : WaitMode::kBlock);
    const Seconds cpu_before = cpu_time();
    const auto start = Clock::now();
    auto mark = start;
    const auto lap = [&] {
      const auto before = std::exchange(mark, Clock::now());
      return mark - before;
    };
    for (uint32_t posted = 0, reaped = 0; reaped < test_.iterations;) {
      while (posted < test_.iterations && posted - reaped < test_.depth) {
        post(posted++);
        timings_.post.add(lap());
      }
      reap(reaped++);
      timings_.reap.add(lap());
    }
    timings_.taken = mark - start;
    timings_.cpu = cpu_time() - cpu_before;
  }

  void measure_latency() {
    endpoint_.requests().set_mode(WaitMode::kPoll);
    for (uint32_t number = 0; number < test_.iterations; ++number) {
      const auto start = Clock::now();
      post(number);
      reap(number);
      timings_.latency.add(Clock::now() - start);
    }
  }

  DAT_RMR_TRIPLET target_{};
  Timings timings_;
};

class PerformanceServer final : public ServerSide, Performance {
 public:
  PerformanceServer(const ServerContext& context, const PerformanceTest& test)
      : Performance(context, test, test.shape.contiguous()),
        context_(context),
        listener_(context, 1, test.use_rsp ? endpoint_.handle() : DAT_HANDLE_NULL) {}

  std::vector<Listener*> listeners() override { return {&listener_}; }

  std::string run(bool) override {
    touch_data();
    endpoint_.accept(listener_.next_request());
    listener_.stop();
    encode_memory_entry(data_.remote_name(), notice_out_.bytes());
    endpoint_.send("our memory entry", notice_out_.segments());
    await_end();
    endpoint_.disconnect();
    return {};
  }

 private:
  /// RDMA shows no sign of progress here. So the client gets as long as a very slow network would
  /// need, but only the usual wait once the server is quitting.
  void await_end() {
    constexpr double kSlowRoundTrip = 0.1;
    constexpr double kSlowBytesPerSecond = 1e6;
    const Seconds allowance(
        2.0 * test_.iterations *
        (kSlowRoundTrip + static_cast<double>(data_.size()) / kSlowBytesPerSecond));
    const char* const what = "the client's end message";
    const Patience& patience = context_.patience;

    DAT_EVENT event;
    bool ended = false;
    patience.until(
        what,
        [&] {
          ended = endpoint_.receives().next_within_slice(event);
          return ended || context_.quitting;
        },
        patience.limit() + allowance);
    if (!ended) event = endpoint_.receives().next(what);
    endpoint_.check_completion(event, what, kNoticeCookie, kNotice.bytes());
  }

  const ServerContext context_;
  Listener listener_;
};

}  // namespace

std::unique_ptr<ClientSide> make_client_side(const Context& context, const PerformanceTest& test) {
  return std::make_unique<PerformanceClient>(context, test);
}

std::unique_ptr<ServerSide> make_server_side(const ServerContext& context,
                                             const PerformanceTest& test) {
  return std::make_unique<PerformanceServer>(context, test);
}

}  // namespace dapltest
