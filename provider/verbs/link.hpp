// One connection: an rdma_cm id and a reliable queue pair.
#pragma once

#include <optional>
#include <vector>

#include "provider/verbs/background.hpp"
#include "provider/verbs/cm.hpp"
#include "provider/verbs/receives.hpp"
#include "provider/verbs/requests.hpp"

namespace verbs {

/// On its adapter's list, and deletes itself. Its end polls the completion queues, which it shares
/// with other links; so what a poll finds wrong ends it only later, by a timer.
class Link final : public provider::Link,
                   public CmHandler,
                   public LinkIndex::Node,
                   public base::ListHook<> {
 public:
  /// Makes the device's queues. Nothing is attached until connect() or accept().
  Link(Adapter& adapter, tavor::QueuePair& queue_pair);
  ~Link();

  // link_setup.cpp
  void connect(const base::Address& remote, provider::Bytes private_data);
  /// Takes the `request`'s id unless it throws. `asked` is what came with it.
  void accept(CmId& request, const rdma_conn_param& asked, provider::Bytes private_data);
  void handle(const CmEvent& event) noexcept override;

  /// In requests.cpp, to be one function with the post.
  void doorbell(tavor::Entry& posted) noexcept override;
  void receives_ready() noexcept override {}  // The device does the waiting.
  void finish() noexcept override { requests_->finish(); }
  void abort(provider::Outcome outcome) noexcept override;
  /// In datagrams.cpp.
  std::unique_ptr<datagram::Route> route_to(const base::Address& host,
                                            const datagram::Name& peer) override;

  void take(const ibv_wc& completion) noexcept {
    if (completion.wr_id & kRequestBit) return requests_->take(completion);
    Receives& receives = *receives_;
    tavor::QueuePair& queue_pair = queue_pair_;
    // As a rule a plain message has filled the oldest receive, and none waits to take its place.
    if (completion.status != IBV_WC_SUCCESS || !delivering_ || queue_pair.watch_claims ||
        (completion.wc_flags & with_value_) || !receives.is_next_with_no_backlog(completion.wr_id))
        [[unlikely]] {
      return take_any_receive(completion);
    }
    queue_pair.claim_lent(receives.reclaim_oldest());
    queue_pair.received(completion.byte_len, !listener_);
  }
  /// An asynchronous event of its queue pair.
  void take(ibv_event_type event) noexcept;
  /// A completion had this status.
  void failed(ibv_wc_status status) noexcept;
  void end_soon(provider::Outcome outcome) noexcept;
  /// Ends the link as broken, unless it ends or this is called again within `delay`.
  void break_after(base::Duration delay) noexcept;
  /// Returns once the device is done with the bind that it was given.
  void await_bind() noexcept;

  /// Whether destroying the id or the queue pair now would wait for the peer. On iWARP it does
  /// until a connect is answered, and with some drivers until a close is.
  bool is_held_by_kernel() const noexcept { return held_by_kernel_; }
  /// Keeps the id and the queue pair.
  std::shared_ptr<const void> share() const noexcept { return handles_; }

 private:
  enum class State {
    kConnecting,
    kAccepting,
    kEstablished,
    kClosing,  // On iWARP: we have closed our half, and the peer is to close its own.
    kStopping,
    kLingering,
  };

  /// What we have of rdma-core's. It may have to outlast the program's objects, and the adapter.
  struct Handles {
    void free_queues() noexcept;

    CmId id;
    std::shared_ptr<ibv_pd> pd;
    std::shared_ptr<ibv_srq> srq;
    std::shared_ptr<Completions::Room> receive_room;
    std::unique_ptr<Completions::Room> request_room;
    Qp qp;
    std::optional<BackgroundCall> connecting;
  };

  rdma_cm_id* id() const noexcept { return handles_->id.get(); }
  ibv_qp* qp() const noexcept { return handles_->qp.get(); }
  bool is_connected() const noexcept {
    return state_ == State::kEstablished || state_ == State::kClosing;
  }

  void create_qp();
  bool enter(ibv_qp_state state, uint8_t reads_out = 0) noexcept;
  void attach(State state) noexcept;
  rdma_conn_param terms() const noexcept;
  void send_request() noexcept;
  void send_request_in_background();
  void request_sent(int code) noexcept;
  void track_kernel_hold(rdma_cm_event_type event) noexcept;
  void take_reply(const CmEvent& event) noexcept;
  void establish(provider::Bytes private_data) noexcept;
  void end_hold() noexcept;
  void give_up(const char* what, int code) noexcept;

  void take_any_receive(const ibv_wc& completion) noexcept;
  void take_unusual_receive(const ibv_wc& completion) noexcept;
  void take_early(const ibv_wc& completion) noexcept;
  void replay_early() noexcept;
  void timer_expired() noexcept;
  void end(provider::Outcome outcome) noexcept;
  void close_half() noexcept;
  void stop(provider::Outcome outcome) noexcept;
  void leave(bool was_connected) noexcept;

  tavor::QueuePair& queue_pair_;  // Not to be used after stop().
  Receives::Use receives_;
  tavor::CompletionQueue* listener_ = nullptr;  // Set if only solicited messages are to notify.
  uint8_t with_value_ = 0;  // The flags of a completion that has an immediate or a key.
  bool delivering_ = false;
  std::optional<Requests> requests_;

  Adapter& adapter_;
  State state_ = State::kConnecting;
  std::optional<provider::Outcome> verdict_;
  bool saw_last_wqe_ = false;
  bool peer_left_ = false;
  bool held_by_kernel_ = false;
  uint32_t depth_ = 0;
  uint32_t max_inline_ = 0;
  ibv_ah_attr path_{};  // rdma_cm no longer tells it once the peer has left.
  std::vector<std::byte> private_data_;
  std::vector<ibv_wc> early_;  // Messages can beat the news that the connection is established.
  progress::Timer timer_;
  progress::Timer hold_;  // Runs while requests wait for the active side's first message.
  std::shared_ptr<Handles> handles_ = std::make_shared<Handles>();
  std::optional<progress::Watch> connecting_watch_;
};

}  // namespace verbs
