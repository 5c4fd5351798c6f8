#include "provider/iwarp/connector.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "provider/iwarp/connection.hpp"
#include "provider/iwarp/linger.hpp"
#include "provider/iwarp/port_mapper.hpp"
#include "provider/iwarp/startup_reader.hpp"
#include "provider/rejection.hpp"

namespace iwarp {
namespace {

using base::Address;
using provider::Outcome;

bool was_dropped(int error) noexcept { return error == ECONNRESET || error == EPIPE; }

class Connector final : public provider::Link {
 public:
  Connector(Device& device, tavor::QueuePair& queue_pair, const Address& remote, Bytes private_data)
      : device_(device),
        queue_pair_(queue_pair),
        remote_(remote),
        may_query_(device.settings().port_mapper),
        socket_(open_socket(false)),
        request_(make_request(device.settings().mpa_revision, device.wants_crc(remote))) {
    call();
    request_.private_data = private_data;
    unsent_ = request_.encode(buffer_, Role::kInitiator);
    request_.private_data = {};
  }

  void start() noexcept {
    queue_pair_.attach(*this);
    queue_pair_.set_local_port(socket_.local().port());
    step();
  }

  void doorbell(Entry& /*posted*/) noexcept override {}
  void receives_ready() noexcept override {}
  void finish() noexcept override {}
  void abort(Outcome) noexcept override { delete this; }

 private:
  Socket open_socket(bool choose_port_now) const {
    const provider::Transport& transport = device_.transport();
    Socket socket = Socket::calling_from(transport.address(), choose_port_now);
    const auto& rail = transport.rail();
    if (rail && rail->leads_to(remote_)) rail->tie(socket.fd());
    return socket;
  }

  void call() {
    progress_ = socket_.connect(remote_);
    if (progress_ == EADDRNOTAVAIL || progress_ == ENOMEM || progress_ == ENOBUFS) {
      base::fail("connecting a TCP socket", progress_ == ENOMEM ? ENOMEM : ENOBUFS);
    }
    // Not EPOLLOUT yet: if the handshake is over already, that would wake a thread for nothing.
    watch_.emplace(device_.lane().control(), socket_.fd(), EPOLLIN, [this](uint32_t) { step(); });
  }

  // Asking only after a refusal costs our own listeners nothing.
  void on_closed_port() noexcept {
    if (!std::exchange(may_query_, false) || is_this_host(remote_)) {
      return end(Outcome::kNoListener);
    }
    try {
      watch_.reset();
      socket_ = open_socket(true);  // The mapper tells its adapter which caller to expect.
      query_.emplace(device_.lane(), socket_.local(), remote_,
                     [this](uint16_t port) { call_again(port); });
    } catch (const std::exception&) {
      end(Outcome::kNoListener);
    }
  }

  // Also if the port is the same: its listener may have started while we waited.
  void call_again(uint16_t port) noexcept {
    query_.reset();
    remote_ = remote_.with_port(port);
    try {
      call();
    } catch (const std::exception&) {
      return end(Outcome::kNoListener);
    }
    step();
  }

  void step() noexcept { unsent_.empty() ? await_reply() : send_request(); }

  void send_request() noexcept {
    if (progress_ == EINPROGRESS) progress_ = socket_.connect(remote_);
    if (progress_ == EINPROGRESS) return watch_->want(EPOLLOUT);
    // TCP connects a socket to itself if it happens to be given the very port that it calls.
    if (progress_ == ECONNREFUSED || (progress_ == 0 && socket_.local() == remote_)) {
      queue_pair_.reached_peer();
      socket_.reset_on_close();
      return on_closed_port();
    }
    if (progress_ != 0) {
      errno = progress_;
      base::log(base::Log::kError, "connecting to %s: %m", remote_.text().data());
      return end(was_dropped(progress_) ? Outcome::kBusy : Outcome::kUnreachable);
    }
    queue_pair_.reached_peer();
    unsent_ = unsent_.subspan(socket_.send(unsent_));
    if (!socket_.can_send()) return end(Outcome::kBusy);
    socket_.tune(device_.dead_peer_time());  // While the peer works on the request.
    watch_->want(unsent_.empty() ? EPOLLIN : EPOLLOUT);
  }

  void await_reply() noexcept {
    const StartupReader::Result result = reader_.read(socket_, Role::kResponder, remote_);
    if (result == StartupReader::Result::kPending) return;
    if (result == StartupReader::Result::kFailed) return end(failure());
    const StartupFrame reply = reader_.frame();
    if (reply.rejected) {
      const provider::Rejection unmarked{Outcome::kRejected, reply.private_data};
      const auto [outcome, data] = provider::read_mark(reply.private_data).value_or(unmarked);
      if (outcome == Outcome::kRejected) queue_pair_.rejected(data);
      return end(outcome);
    }
    // A responder resets the connection when it has waited too long for us to be ready.
    if (socket_.status().closed) return end(Outcome::kBusy);

    watch_.reset();
    const Terms terms = Terms::of(request_, reply, queue_pair_.config().reads_out);
    if (const std::optional<Fault> fault = fault_in_reply(reply)) return terminate(*fault, terms);
    try {
      (new Connection(device_, socket_, queue_pair_, terms, Role::kInitiator))
          ->start_as_initiator(reply.private_data);
    } catch (const std::exception&) {
      return end(Outcome::kRefused);
    }
    delete this;
  }

  Outcome failure() const noexcept {
    if (socket_.failure() != 0 && !was_dropped(socket_.failure())) return Outcome::kUnreachable;
    // A listener that drops a slow caller never sees the request, so it has not refused it.
    const bool unheard = !socket_.can_receive() && socket_.unacknowledged() > 0;
    return unheard ? Outcome::kBusy : Outcome::kRefused;
  }

  void terminate(Fault fault, const Terms& terms) noexcept {
    base::log(base::Log::kError, "%s replied with terms that we cannot meet: error %04x",
              remote_.text().data(), static_cast<unsigned>(fault));
    std::byte frame[Terminate::kLongest];
    socket_.send(Terminate{fault}.encode(frame, terms.crc, terms.marked_at(0)));
    LingeringSocket::begin(device_, std::move(socket_), Fifo(device_.pool()));
    end(Outcome::kRefused);
  }

  void end(Outcome outcome) noexcept {
    tavor::QueuePair& queue_pair = queue_pair_;
    delete this;
    queue_pair.ended(outcome);
  }

  Device& device_;
  tavor::QueuePair& queue_pair_;
  Address remote_;
  bool may_query_;
  Socket socket_;
  int progress_ = 0;  // As Socket::connect() last gave it.
  std::optional<progress::Watch> watch_;
  std::optional<PortQuery> query_;
  StartupFrame request_;
  std::byte buffer_[StartupFrame::kLongest];
  Bytes unsent_;
  StartupReader reader_;
};

}  // namespace

void start_connect(Device& device, tavor::QueuePair& queue_pair, const Address& remote,
                   Bytes private_data) {
  (new Connector(device, queue_pair, remote, private_data))->start();
}

}  // namespace iwarp
