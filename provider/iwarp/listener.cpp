#include "provider/iwarp/listener.hpp"

#include "base/log.hpp"
#include "base/process.hpp"
#include "provider/iwarp/connection.hpp"
#include "provider/iwarp/port_mapper.hpp"
#include "provider/iwarp/startup_reader.hpp"
#include "provider/rejection.hpp"

namespace iwarp {
namespace {

using namespace std::chrono_literals;
using base::Address;

/// One more pushes the oldest out, so silent sockets cannot lock a real caller out. A real one
/// that was merely slow sees that its request went unheard, and calls again.
constexpr size_t kMostHandshakes = 64;
constexpr base::Duration kPauseWithoutDescriptors = 50ms;

/// Closing its socket with no reply is what refuses the peer.
struct Request final : provider::ConnectRequest {
  Request(Socket&& accepted, const Address& from) noexcept
      : socket(std::move(accepted)), address(from) {}

  Address remote() const noexcept override { return address; }
  Bytes private_data() const noexcept override { return reader.frame().private_data; }
  std::string_view device_name() const noexcept override { return "iwarp"; }
  std::optional<provider::LocalPeer> local_peer() override {
    const auto owner = base::owner_of_socket(address, socket.local());
    // Once ours is closed, another connection can have the same addresses.
    if (!owner || withdrawn()) return std::nullopt;
    return provider::LocalPeer{.user = owner->user, .socket = owner->inode};
  }
  bool withdrawn() noexcept override { return !socket.status().established; }

  void accept(provider::Device& lanes_device, tavor::QueuePair& queue_pair, Bytes data) override {
    auto& device = static_cast<Device&>(lanes_device);
    device.note_detour(queue_pair, address, stats::Detour::kPeerChose);
    const StartupFrame request = reader.frame();
    StartupFrame reply = make_reply(request, device.wants_crc(address));
    reply.private_data = data;
    const Terms terms = Terms::of(reply, request, queue_pair.config().reads_out);
    std::byte buffer[StartupFrame::kLongest];
    (new Connection(device, socket, queue_pair, terms, Role::kResponder))
        ->start_as_responder(reply.encode(buffer, Role::kResponder));
  }

  void reject(Bytes data) noexcept override {
    const provider::RejectData marked(provider::kRejectedMark, data);
    StartupFrame reply = make_reply(reader.frame(), false);
    reply.rejected = true;
    reply.private_data = marked.bytes();
    std::byte buffer[StartupFrame::kLongest];
    socket.send(reply.encode(buffer, Role::kResponder));
  }

  StartupReader::Result read() noexcept { return reader.read(socket, Role::kInitiator, address); }

  Socket socket;
  const Address address;
  StartupReader reader;
};

/// A request that is still arriving. Owns itself.
class Handshake : public base::ListHook<> {
 public:
  Handshake(Device& device, std::unique_ptr<Request> request, provider::Acceptor& acceptor)
      : request_(std::move(request)),
        acceptor_(acceptor),
        watch_(device.lane().control(), request_->socket.fd(), EPOLLIN,
               [this](uint32_t) { read(); }),
        timer_(device.lane().timers(), [this] { give_up(); }) {
    timer_.start(device.dead_peer_time());
  }

  /// False, and it is gone, once the request has been passed on or has failed.
  bool read() noexcept {
    const auto result = request_->read();
    if (result == StartupReader::Result::kPending) return true;
    std::unique_ptr<Request> heard = std::move(request_);
    provider::Acceptor& acceptor = acceptor_;
    delete this;
    if (result == StartupReader::Result::kComplete) acceptor.requested(std::move(heard));
    return false;
  }

  void give_up() noexcept {
    if (!read()) return;  // TCP may have acknowledged a request that we have not looked at.
    base::log(base::Log::kError, "%s connected, but sent no whole MPA request",
              request_->address.text().data());
    delete this;
  }

 private:
  std::unique_ptr<Request> request_;
  provider::Acceptor& acceptor_;
  progress::Watch watch_;
  progress::Timer timer_;
};

class Listener final : public provider::Listener {
 public:
  Listener(Device& device, Socket socket, provider::Acceptor& acceptor)
      : device_(device),
        acceptor_(acceptor),
        socket_(std::move(socket)),
        watch_(device.lane().control(), socket_.fd(), EPOLLIN, [this](uint32_t) { on_ready(); }),
        retry_(device.lane().timers(), [this] { update_watch(); }) {}
  ~Listener() override { base::delete_all(handshakes_); }

  uint16_t port() const noexcept override { return socket_.local().port(); }
  /// Callers wait in the kernel's queue meanwhile, and cost us no descriptor.
  void set_paused(bool paused) noexcept override {
    paused_ = paused;
    update_watch();
    if (twin_) twin_->set_paused(paused);
  }

  void answer_port_queries() { responder_ = PortResponder::start(device_.lane(), socket_.local()); }
  void add_twin_on(const base::Rail& rail) {
    twin_ = std::make_unique<Listener>(device_, socket_.twin_on(rail, device_.dead_peer_time()),
                                       acceptor_);
  }

 private:
  void update_watch() noexcept { watch_.want(paused_ || retry_.running() ? 0U : EPOLLIN); }

  // One caller a turn: to ask epoll again costs less than an accept that finds nobody.
  void on_ready() noexcept {
    if (paused_) return;
    Address remote;
    Socket accepted = socket_.accept(remote);
    if (!accepted) return on_failure(errno);
    try {
      hear(std::make_unique<Request>(std::move(accepted), remote));
    } catch (const std::exception&) {
      return;  // That one is refused.
    }
  }

  void hear(std::unique_ptr<Request> request) {
    const auto result = request->read();
    if (result == StartupReader::Result::kComplete) return acceptor_.requested(std::move(request));
    if (result == StartupReader::Result::kFailed) return;
    if (handshakes_.size() == kMostHandshakes) handshakes_.front().give_up();
    handshakes_.push_back(*new Handshake(device_, std::move(request), acceptor_));
  }

  void on_failure(int error) noexcept {
    if (error == EAGAIN || error == ECONNABORTED) return;
    if (!handshakes_.empty()) return handshakes_.front().give_up();
    base::log(base::Log::kError, "accepting a TCP connection: %m");
    retry_.start(kPauseWithoutDescriptors);
    update_watch();
  }

  Device& device_;
  provider::Acceptor& acceptor_;
  Socket socket_;
  progress::Watch watch_;
  progress::Timer retry_;
  bool paused_ = false;
  base::List<Handshake> handshakes_;
  std::unique_ptr<Listener> twin_;
  std::unique_ptr<PortResponder> responder_;
};

}  // namespace

std::unique_ptr<provider::Listener> make_listener(Device& device, uint16_t port,
                                                  provider::Acceptor& acceptor) {
  const provider::Transport& transport = device.transport();
  auto listener = std::make_unique<Listener>(
      device, Socket::listening(transport.address().with_port(port), device.dead_peer_time()),
      acceptor);
  if (const auto& rail = transport.rail()) listener->add_twin_on(*rail);
  if (device.settings().port_mapper && !transport.address().is_loopback()) {
    listener->answer_port_queries();
  }
  return listener;
}

}  // namespace iwarp
