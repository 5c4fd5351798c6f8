// The receiving side of the SRQ test: one thread, one SRQ and one EVD serve every endpoint.

#include <charconv>
#include <cinttypes>
#include <deque>
#include <unordered_map>

#include "dapltest/receive_pool.hpp"
#include "dapltest/sides.hpp"
#include "dapltest/srq_protocol.hpp"

namespace dapltest {
namespace {

constexpr DAT_COUNT kSoftWatermarkSupported = 0x010;
constexpr DAT_COUNT kHardWatermarkSupported = 0x100;

struct Receiver {
  Receiver(const Context& context, DAT_PZ_HANDLE pz, const DAT_EP_ATTR& attributes,
           SharedReceives shared, uint32_t number)
      : number(number), endpoint(context, pz, attributes, shared) {}

  uint32_t number;
  Endpoint endpoint;
  bool used = false;
  uint32_t received = 0;
};

class SrqServer final : public ServerSide {
 public:
  SrqServer(const Context& server, const SrqTest& test)
      : test_(test),
        // Watermark events go to an adapter's one async EVD, so each test opens its own.
        adapter_(server.adapter.name(), static_cast<DAT_COUNT>(2 * test.load.connections() + 8)),
        context_{adapter_, server.patience},
        pz_(adapter_.make_pz()),
        pool_(adapter_, pz_, test),
        cno_(adapter_.make_cno()),
        completions_(adapter_.make_evd(static_cast<DAT_COUNT>(test.depth), DAT_EVD_DTO_FLAG, cno_)),
        listener_(context_, static_cast<DAT_COUNT>(test.load.threads) + 1) {
    check_limit("endpoints", test.load.connections(), adapter_.limits().max_ep_per_srq,
                "max_ep_per_srq");
    DAT_EP_ATTR attributes = ep_attributes(adapter_, DAT_HW_DEFAULT, 1);
    attributes.srq_soft_hw = DAT_HW_DEFAULT;
    for (uint32_t number = 0; number < test.load.connections(); ++number) {
      Receiver& receiver = receivers_.emplace_back(
          context_, pz_, attributes, SharedReceives{pool_.srq(), completions_}, number);
      by_handle_[receiver.endpoint.handle()] = &receiver;
    }
    check(dat_evd_modify_cno(listener_.evd(), cno_), "dat_evd_modify_cno");
    check(dat_evd_modify_cno(adapter_.async_evd(), cno_), "dat_evd_modify_cno");
  }

  ~SrqServer() override { dat_evd_modify_cno(adapter_.async_evd(), DAT_HANDLE_NULL); }

  std::vector<Listener*> listeners() override { return {&listener_}; }

  std::string run(bool) override {
    const uint64_t expected = uint64_t{test_.load.connections()} * test_.load.iterations;
    while (messages_ < expected) await_event("a message or a low watermark event");
    while (soft_events_ < soft_marks_) await_event("a soft high watermark event");
    for (Receiver& receiver : receivers_) receiver.endpoint.await_disconnect();
    pool_.check_counts();
    return text("SRQ: %" PRIu64 " messages checked; %s; %" PRIu64
                " soft high watermark events; %" PRIu64 " endpoint resets",
                messages_, pool_.summary().c_str(), soft_events_, resets_);
  }

 private:
  bool supports(DAT_COUNT watermark) const noexcept {
    return adapter_.provider().srq_watermarks_supported & watermark;
  }

  void await_event(const char* what) {
    context_.patience.until(what, [&] {
      if (test_.load.poll) return poll_briefly([&] { return handle_event(); });
      if (handle_event()) return true;
      sleep_on_cno(cno_);
      return handle_event();
    });
    pool_.refill_if_due();
  }

  bool handle_event() {
    DAT_EVENT event;
    if (dequeue(adapter_.async_evd(), event)) {
      on_async_event(event);
    } else if (dequeue(listener_.evd(), event)) {
      on_request(request_of(event));
    } else if (dequeue(completions_, event)) {
      on_message(successful_completion(event, "a receive"));
    } else {
      return false;
    }
    return true;
  }

  /// DAT gives watermark events no number of their own: the handle and reason tell them.
  void on_async_event(const DAT_EVENT& event) {
    const auto& [handle, reason] = event.event_data.asynch_error_event_data;
    if (handle == pool_.srq() && reason == DAT_SRQ_LOW_WATERMARK_EVENT) {
      pool_.on_low_watermark();
    } else if (by_handle_.contains(handle) && reason == DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT) {
      if (++soft_events_ > soft_marks_) throw Corruption("a soft high watermark fired twice");
    } else {
      // It may concern another user of the adapter. If it harms us, a transfer fails.
      trace(text("SRQ test: %s, reason %d", name_of(event.event_number), reason));
    }
  }

  void on_request(CrHandle request) {
    const std::string name = private_data_of(request);
    size_t number = receivers_.size();
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number >= receivers_.size()) throw Failure("a connection request names no endpoint");

    Receiver& receiver = receivers_[number];
    if (std::exchange(receiver.used, true)) {
      receiver.endpoint.await_disconnect();
      receiver.endpoint.reset();
      ++resets_;
    }
    set_watermarks(receiver.endpoint);
    receiver.endpoint.accept(std::move(request));
  }

  /// The first message must trip the soft mark. No burst can pass the hard one.
  void set_watermarks(const Endpoint& endpoint) {
    const bool soft = supports(kSoftWatermarkSupported);
    const bool hard = supports(kHardWatermarkSupported);
    if (!soft && !hard) return;
    check(dat_ep_set_watermark(endpoint.handle(), soft ? 0 : DAT_WATERMARK_INFINITE,
                               hard ? DAT_COUNT{kSrqBurst} : DAT_WATERMARK_INFINITE),
          "dat_ep_set_watermark");
    soft_marks_ += soft;
  }

  void on_message(const DAT_DTO_COMPLETION_EVENT_DATA& completion) {
    const auto found = by_handle_.find(completion.ep_handle);
    if (found == by_handle_.end()) throw Corruption("a completion names an unknown endpoint");
    Receiver& receiver = *found->second;

    const auto segments = pool_.take_back(completion.user_cookie.as_64);
    const SrqMessage expected(test_, receiver.number, receiver.received);
    const std::string mismatch =
        completion.transfered_length == expected.length
            ? expected.pattern.mismatch(segments, expected.length)
            : text("%" PRIu64 " bytes, not %" PRIu64, uint64_t{completion.transfered_length},
                   expected.length);
    if (!mismatch.empty()) {
      throw Corruption(text("wrong data in message %u of endpoint %u: %s", receiver.received,
                            receiver.number, mismatch.c_str()));
    }
    ++messages_;
    if (++receiver.received % kSrqBurst == 0 || receiver.received == test_.load.iterations) {
      receiver.endpoint.send("an acknowledgement", {});
    }
  }

  const SrqTest test_;
  const Adapter adapter_;
  const Context context_;
  PzHandle pz_;
  ReceivePool pool_;
  CnoHandle cno_;
  EvdHandle completions_;
  std::deque<Receiver> receivers_;
  std::unordered_map<DAT_EP_HANDLE, Receiver*> by_handle_;
  Listener listener_;
  uint64_t messages_ = 0;
  uint64_t resets_ = 0;
  uint64_t soft_marks_ = 0;
  uint64_t soft_events_ = 0;
};

}  // namespace

std::unique_ptr<ServerSide> make_server_side(const ServerContext& context, const SrqTest& test) {
  return std::make_unique<SrqServer>(context, test);
}

}  // namespace dapltest
