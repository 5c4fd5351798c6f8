// The cost of a DAT library's posts and polls. Usage: PROGRAM ADAPTER
#include "bench/verbs/count.hpp"
#include "bench/verbs/either_dat.hpp"

namespace {

using either_dat::End;
using either_dat::must;

class Stack {
 public:
  explicit Stack(const char* adapter) : sender_(adapter), receiver_(adapter) {
    constexpr DAT_CONN_QUAL kQualifier = 7001;
    receiver_.listen(kQualifier);
    sender_.connect(kQualifier);
    must(dat_cr_accept(receiver_.next_request(), receiver_.ep, 0, nullptr));
    sender_.await(DAT_CONNECTION_EVENT_ESTABLISHED);
    receiver_.await(DAT_CONNECTION_EVENT_ESTABLISHED);
  }

  void receive() { must(dat_ep_post_recv(receiver_.ep, 1, &inbox_, {}, kFlags)); }
  void send() { must(dat_ep_post_send(sender_.ep, 1, &message_, {}, kFlags)); }
  void write() { must(dat_ep_post_rdma_write(sender_.ep, 1, &message_, {}, &target_, kFlags)); }
  bool poll_sender() { return poll(sender_); }
  bool poll_receiver() { return poll(receiver_); }

 private:
  static constexpr auto kFlags = DAT_COMPLETION_DEFAULT_FLAG;

  bool poll(const End& end) {
    if (dat_evd_dequeue(end.transfers, &event_) != DAT_SUCCESS) return false;
    must(event_.event_data.dto_completion_event_data.status);
    return true;
  }

  End sender_;
  End receiver_;
  DAT_LMR_TRIPLET message_ = sender_.triplet(0, count::kMessageSize);
  DAT_LMR_TRIPLET inbox_ = receiver_.triplet(0, count::kMessageSize);
  DAT_RMR_TRIPLET target_ = receiver_.target().triplet(0, count::kMessageSize);
  DAT_EVENT event_{};
};

}  // namespace

int main(int argc, char** argv) {
  either_dat::expect(argc == 2, "the one argument is an adapter's name");
  static Stack stack(argv[1]);
  std::_Exit(count::run(stack));
}
