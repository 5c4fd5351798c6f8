// A TCP connection from the end of MPA's start-up on: the link of one queue pair.
#pragma once

#include "provider/iwarp/device.hpp"
#include "provider/iwarp/lifecycle.hpp"
#include "provider/iwarp/post_batcher.hpp"
#include "provider/iwarp/receiver.hpp"
#include "provider/iwarp/sender.hpp"

namespace iwarp {

/// Owns itself, and is gone as soon as the link ends. Its parts only record what they find;
/// settle() acts on it, as the last thing that each entry point does.
class Connection final : public provider::Link, public base::ListHook<Poller::Scheduled> {
 public:
  /// Takes the socket only if it does not throw.
  Connection(Device& device, Socket& socket, tavor::QueuePair& queue_pair, const Terms& terms,
             Role role);

  /// Each attaches the link.
  void start_as_initiator(Bytes private_data) noexcept;
  void start_as_responder(Bytes reply) noexcept;

  /// Sends and receives what it can.
  void serve() noexcept;
  /// While it is served in every round, its socket leaves epoll, which slows each arrival.
  void set_polled(bool polled) noexcept;

  void doorbell(Entry& posted) noexcept override;
  void receives_ready() noexcept override;
  void finish() noexcept override;
  void abort(provider::Outcome outcome) noexcept override;
  std::unique_ptr<datagram::Route> route_to(const base::Address& host,
                                            const datagram::Name& peer) override {
    return device_.datagram_socket().route_to(host, peer, stream_.terms.crc);
  }

  // For progress::Crowd.
  const bool is_loopback;
  uint32_t heard_in = 0;

 private:
  using State = Lifecycle::State;

  ~Connection() { device_.poller().remove(*this); }

  // connection.cpp: moving data
  progress::Watch::Handler handler() noexcept {
    return [this](uint32_t events) { on_ready(events); };
  }
  void on_ready(uint32_t events) noexcept;
  bool holds_post() noexcept;
  void transfer() noexcept;
  void send() noexcept;
  bool receive() noexcept;
  void settle() noexcept;
  bool wants_input() const noexcept;
  void update_watch() noexcept;

  // connection_states.cpp: starting, the timer, and ending
  static Lifecycle first_state(Role role, const Terms& terms, base::Duration patience) noexcept;
  void attach() noexcept;
  void establish(Bytes private_data) noexcept;
  bool follow_lifecycle() noexcept;
  Lifecycle::Facts facts() noexcept;
  void enter(State state, State from) noexcept;
  void set_timer(base::Time now) noexcept;
  void on_timer() noexcept;
  bool owes_rtr_repeat() noexcept;
  bool has_untold_refills() const noexcept;
  bool owes_sign_of_life() noexcept;
  void check_peer_host() noexcept;
  void end(provider::Outcome outcome) noexcept;
  void close(provider::Outcome outcome) noexcept;

  Device& device_;
  Batch& batch_;
  std::optional<progress::Watch> watch_;
  Stream stream_;
  RequestTracker tracker_{stream_};
  Framer framer_{stream_, tracker_, device_.pool()};
  Sender sender_{device_, batch_, stream_, tracker_, framer_};
  Receiver receiver_{device_, stream_, tracker_, framer_};

  Lifecycle lifecycle_;
  bool disconnecting_ = false;
  progress::Timer timer_{device_.lane().timers(), [this] { on_timer(); }};
  base::Time timer_due_ = base::kNever;

  bool polled_ = false;
  bool hung_up_ = false;    // The socket is always ready then, so we stop watching it.
  bool must_send_ = false;  // Something has been left for the next turn.
  bool in_flight_ = false;  // The peer's host may have yet to acknowledge something.
  uint8_t rtr_repeats_ = 0;
  uint32_t refills_told_ = 0;  // ReceiveQueue::refills() at our last sign of life.
  base::Time sent_at_;

  PostBatcher batcher_;
  uint32_t posted_in_round_ = 0;  // Of the latest post that was sent at once.
  uint32_t held_posts_ = 0;       // Those held back since.
  size_t held_bytes_ = 0;
};

}  // namespace iwarp
