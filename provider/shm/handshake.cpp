#include "provider/shm/handshake.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "provider/shm/device.hpp"

namespace shm {
namespace {

using namespace std::chrono_literals;
using provider::Outcome;
using stats::Detour;

constexpr base::Duration kShortestPause = 1ms;
constexpr base::Duration kLongestPause = 128ms;
/// Handshakes under way, and those among them whose dialler has said nothing yet. One more pushes
/// the oldest out, which dials again.
constexpr size_t kMostAnswerers = 256;
constexpr ptrdiff_t kMostSilent = 16;

void send(Device& device, const base::Fd& socket, Message::Kind kind,
          std::initializer_list<int> files = {}) {
  send_message(socket, kind, device.id(), device.transport().address(), files);
}

/// `ulimit -f` allows no memory file, or the kernel cannot name our user.
bool rules_out_shared_memory(int error) noexcept { return error == EFBIG || error == EPERM; }

}  // namespace

Dialler::Dialler(Device& device, std::string name)
    : device_(device),
      name_(std::move(name)),
      timer_(device.lane().timers(), [this] { attempt(&Dialler::redial); }) {
  device_.diallers().push_back(*this);
}

Dialler* Dialler::for_name(Device& device, const std::string& name) {
  for (Dialler& dialler : device.diallers()) {
    if (dialler.name_ == name) return &dialler;
  }
  std::unique_ptr<Dialler> dialler(new Dialler(device, name));
  return dialler->dial() ? dialler.release() : nullptr;
}

/// False if there is nobody to dial.
bool Dialler::dial() {
  socket_ = shm::dial(name_);
  if (!socket_ && errno != EAGAIN) {
    device_.detour = errno == EACCES ? Detour::kOtherUser : Detour::kNoShmListener;
    return false;
  }
  if (!socket_) {
    retry_later();
    return true;
  }
  watch_.emplace(device_.lane().control(), socket_.get(), EPOLLIN,
                 [this](uint32_t) { attempt(&Dialler::take_answer); });
  try {
    send(device_, socket_, Message::Kind::kHello);
  } catch (const base::Error& error) {
    device_.detour = Detour::kNoMemoryFile;
    if (rules_out_shared_memory(error.code)) return false;
    if (error.code != ECONNRESET) retry_later();  // After a hang-up a refusal may be there to read.
  }
  return true;
}

void Dialler::redial() {
  if (clients_.empty() || !dial()) fail(Outcome::kNextDevice);
}

void Dialler::take_answer() {
  std::optional<Message> answer = receive_message(socket_);
  if (!answer) return;
  if (answer->kind == Message::Kind::kRefusal || !answer->from_our_user) {
    device_.detour = answer->from_our_user ? Detour::kPeerRefused : Detour::kOtherUser;
    return fail(Outcome::kNextDevice);
  }
  if (Channel* known = device_.channel_to(answer->lane)) return succeed(*known);

  // When two lanes dial each other at once, the one with the lower id makes the channel.
  const auto welcomed = [&](const Answerer& one) { return one.has_welcomed(answer->lane); };
  const auto& answerers = device_.answerers();
  if (answer->kind == Message::Kind::kKnown ||
      (answer->lane < device_.id() && std::any_of(answerers.begin(), answerers.end(), welcomed))) {
    return retry_later();
  }
  base::Fd& file = answer->files[Message::kChannel];
  file = base::make_memory_file("udapl-channel", sizeof(ChannelFile));
  send(device_, socket_, Message::Kind::kJoin,
       {device_.poller().doorbell_file(), device_.lane().wake_fd().get(), file.get()});
  watch_.reset();
  succeed(device_.add_channel(std::move(socket_), std::move(*answer), Side::kDialler));
}

void Dialler::attempt(void (Dialler::*step)()) noexcept {
  try {
    (this->*step)();
  } catch (const base::Error& error) {
    if (error.code == ECONNRESET || error.code == EAGAIN) return retry_later();
    device_.detour = Detour::kNoMemoryFile;
    fail(rules_out_shared_memory(error.code) ? Outcome::kNextDevice : Outcome::kRefused);
  } catch (const std::bad_alloc&) {
    fail(Outcome::kRefused);
  }
}

void Dialler::retry_later() noexcept {
  watch_.reset();
  socket_ = {};
  pause_ = std::clamp(2 * pause_, kShortestPause, kLongestPause);
  timer_.start(pause_);
}

void Dialler::succeed(Channel& channel) noexcept {
  channel.note_same_user();
  while (!clients_.empty()) {
    Client& client = clients_.front();
    clients_.pop_front();
    client.channel_ready(channel);
  }
  delete this;
}

void Dialler::fail(Outcome outcome) noexcept {
  unlink();  // A client may dial the name anew.
  while (!clients_.empty()) {
    Client& client = clients_.front();
    clients_.pop_front();
    client.no_channel(outcome);
  }
  delete this;
}

Answerer::Answerer(Device& device, base::Fd socket)
    : device_(device),
      socket_(std::move(socket)),
      watch_(std::in_place, device.lane().control(), socket_.get(), EPOLLIN,
             [this](uint32_t) { step(); }) {
  auto& all = device_.answerers();
  const auto is_silent = [](const Answerer& one) { return !one.welcomed_; };
  if (std::count_if(all.begin(), all.end(), is_silent) == kMostSilent) {
    delete &*std::find_if(all.begin(), all.end(), is_silent);
  } else if (all.size() == kMostAnswerers) {
    delete &all.front();
  }
  all.push_back(*this);
}

void Answerer::step() noexcept {
  try {
    std::optional<Message> message = receive_message(socket_);
    if (!message || take(std::move(*message))) return;
  } catch (const std::exception&) {
    // The dialler sees us hang up, and tries again.
  }
  delete this;
}

bool Answerer::take(Message message) {
  if (welcomed_) {
    if (message.kind != Message::Kind::kJoin || !message.from_our_user) return false;
    watch_.reset();
    device_.add_channel(std::move(socket_), std::move(message), Side::kAnswerer);
    return false;
  }
  try {
    if (!message.from_our_user) throw base::Error(EPERM);
    if (Channel* known = device_.channel_to(message.lane)) {
      known->note_same_user();
      send(device_, socket_, Message::Kind::kKnown);
      return false;
    }
    send(device_, socket_, Message::Kind::kWelcome,
         {device_.poller().doorbell_file(), device_.lane().wake_fd().get()});
  } catch (const base::Error& error) {
    if (rules_out_shared_memory(error.code)) send(device_, socket_, Message::Kind::kRefusal);
    return false;
  }
  welcomed_ = message.lane;
  return true;
}

AnsweringSocket::AnsweringSocket(Device& device, const std::string& name)
    : device_(device),
      socket_(listen_at(name)),
      watch_(device.lane().control(), socket_.get(), EPOLLIN,
             [this](uint32_t) { accept_dialler(); }),
      resume_(device.lane().timers(), [this] { watch_.want(EPOLLIN); }) {}

void AnsweringSocket::accept_dialler() noexcept {
  base::Fd socket = accept_from(socket_);
  if (!socket) {
    if (errno == EAGAIN || errno == ECONNABORTED) return;
    // Out of descriptors: the socket stays ready, so look away for a while.
    base::log(base::Log::kError, "accepting a peer on this host: %m");
    if (!device_.answerers().empty()) delete &device_.answerers().front();
    watch_.want(0);
    return resume_.start(kLongestPause);
  }
  try {
    // At once, so that another user's silent sockets take nothing of ours.
    if (!was_dialled_by_our_user(socket)) return send(device_, socket, Message::Kind::kRefusal);
    (new Answerer(device_, std::move(socket)))->step();
  } catch (const std::exception&) {
    // The dialler sees us hang up, and tries again.
  }
}

}  // namespace shm
