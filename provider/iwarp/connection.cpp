// When a connection sends and receives.
#include "provider/iwarp/connection.hpp"

namespace iwarp {
namespace {

using namespace std::chrono_literals;

/// A run of posts ends when the program makes none, on any connection, for this long.
constexpr base::Duration kRunGap = 10us;
constexpr size_t kMostHeldBytes = 512 << 10;

constexpr uint32_t kHangUp = EPOLLRDHUP | EPOLLHUP | EPOLLERR;

}  // namespace

Connection::Connection(Device& device, Socket& socket, tavor::QueuePair& queue_pair,
                       const Terms& terms, Role role)
    : is_loopback(device.transport().address().is_loopback()),
      device_(device),
      batch_(device.batch()),
      watch_(std::in_place, device.lane().data(), socket.fd(), EPOLLIN | kHangUp, handler()),
      stream_{std::move(socket), queue_pair, terms},
      lifecycle_(first_state(role, terms, device.dead_peer_time())) {
  device_.poller().add(*this);
}

void Connection::doorbell(Entry& /*posted*/) noexcept {
  if (lifecycle_.state() == State::kDraining) [[unlikely]]
    return stream_.queue_pair.flush_requests();
  if (sender_.state() == Sender::State::kBlocked) {
    tracker_.admit();  // A bind needs no room in the socket.
    return;
  }
  if (holds_post()) {
    must_send_ = true;
    return device_.poller().schedule(*this);
  }
  posted_in_round_ = device_.poller().round();
  if (sender_.awaits_response()) receive();  // A program that streams seldom polls.
  send();
  device_.posted_at = sent_at_;
  settle();
}

bool Connection::holds_post() noexcept {
  if (held_posts_ == 0) {
    const bool polled_since = device_.poller().round() != posted_in_round_;
    const base::Time now = polled_since ? base::Time() : base::Clock::now();
    if (polled_since || now - std::exchange(device_.posted_at, now) > kRunGap) {
      batcher_.start_run();
      return false;
    }
  }
  if (!batcher_.extend_run()) return false;
  held_bytes_ += tracker_.admit();
  return held_bytes_ < kMostHeldBytes && 2 * ++held_posts_ < stream_.queue_pair.requests().depth();
}

void Connection::receives_ready() noexcept {
  receiver_.resume();
  must_send_ |=
      !framer_.idle() || framer_.cursor.awaited || stream_.queue_pair.requests().unissued();
  settle();
}

void Connection::on_ready(uint32_t events) noexcept {
  hung_up_ |= (events & kHangUp) != 0;
  if (events & EPOLLOUT) send();
  serve();
}

void Connection::serve() noexcept {
  transfer();
  settle();
}

void Connection::transfer() noexcept {
  unlink();
  if (sender_.state() == Sender::State::kBlocked) {
    if (lifecycle_.may_send()) {
      sender_.complete_transmitted();
      tracker_.admit();
    }
  } else if (must_send_ || sender_.state() == Sender::State::kTransmitting) {
    send();
  }
  const uint64_t read_before = receiver_.bytes_read();
  if (!receive()) return;
  device_.lane().note_copied(receiver_.bytes_read() - read_before);
  device_.poller().note_traffic(*this);
  stream_.queue_pair.note_progress();
  // What came may have been a read, or the response that a request waited for.
  const bool waiting = !framer_.idle() || !stream_.queue_pair.requests().idle();
  if (waiting && sender_.state() <= Sender::State::kTransmitting) send();
}

bool Connection::receive() noexcept {
  if (lifecycle_.state() >= State::kOpen) [[likely]]
    return receiver_.pull();
  receiver_.await_first_frame();
  return false;
}

void Connection::send() noexcept {
  held_posts_ = held_bytes_ = 0;
  must_send_ = false;
  if (!lifecycle_.may_send() || stream_.broken) return;
  if (disconnecting_) framer_.await_writes();
  const uint64_t written_before = sender_.bytes_written();
  const bool sent = sender_.push();
  device_.lane().note_copied(sender_.bytes_written() - written_before);
  must_send_ = sender_.state() == Sender::State::kBusy;
  hung_up_ |= !stream_.socket.can_send();
  if (!sent) return;
  stream_.queue_pair.note_progress();
  in_flight_ = true;
  sent_at_ = base::Clock::now();
  set_timer(sent_at_);
}

void Connection::settle() noexcept {
  hung_up_ |= !stream_.socket.can_receive();
  if (lifecycle_.state() != State::kOpen || hung_up_ || disconnecting_ || stream_.broken ||
      receiver_.state() == Receiver::State::kStalled) [[unlikely]] {
    if (!follow_lifecycle()) return;
  }
  update_watch();
  const bool blocked = sender_.state() == Sender::State::kBlocked;
  const bool has_input = receiver_.state() != Receiver::State::kIdle || hung_up_;
  if (blocked && lifecycle_.may_send()) device_.poller().note_blocked();
  const bool parked = receiver_.state() == Receiver::State::kParked;
  if ((must_send_ && !blocked) || parked || (has_input && wants_input())) {
    device_.poller().schedule(*this);
  }
}

bool Connection::wants_input() const noexcept {
  return receiver_.state() != Receiver::State::kStalled && stream_.socket.can_receive();
}

void Connection::set_polled(bool polled) noexcept {
  if (std::exchange(polled_, polled) != polled) update_watch();
}

void Connection::update_watch() noexcept {
  if (hung_up_) return watch_.reset();
  const bool transmitting = sender_.state() == Sender::State::kTransmitting && !polled_;
  const bool writing =
      lifecycle_.may_send() && (transmitting || sender_.state() == Sender::State::kBlocked);
  if (transmitting) stream_.socket.signal_when_transmitted(true);
  const uint32_t events = kHangUp | (wants_input() ? EPOLLIN : 0U) | (writing ? EPOLLOUT : 0U);
  if (polled_ && events == (kHangUp | EPOLLIN)) return watch_.reset();
  if (watch_) return watch_->want(events);
  try {
    watch_.emplace(device_.lane().data(), stream_.socket.fd(), events, handler());
  } catch (const std::exception&) {
    stream_.fail({Fault::kLocal});
    device_.poller().schedule(*this);
  }
}

}  // namespace iwarp
