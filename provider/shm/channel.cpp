// A channel's life, and what it lends its peer.
#include "provider/shm/channel.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/uncancellable.hpp"
#include "provider/shm/connector.hpp"
#include "provider/shm/device.hpp"
#include "provider/shm/listener.hpp"

namespace shm {
namespace {

using base::Mapping;
using provider::Outcome;

}  // namespace

Channel::Channel(Device& device, base::Fd socket, Message peer, Side side)
    : file_(Mapping::of_sealed(peer.files[Message::kChannel], sizeof(ChannelFile),
                               Mapping::Mode::kWritable)),
      ours_(file_.as<ChannelFile>(), static_cast<size_t>(side)),
      theirs_(file_.as<ChannelFile>(), 1 - static_cast<size_t>(side)),
      in_(ours_, theirs_),
      out_(ours_, theirs_),
      payloads_in_(theirs_),
      payloads_out_(out_, ours_, theirs_, device.settings().pull, [this] { return offer_pool(); }),
      device_(device),
      peer_(peer.lane),
      peer_address_(peer.address),
      peer_process_(peer.process),
      user_(geteuid()),
      parity_(static_cast<uint32_t>(side)),
      lowest_free_(parity_),
      granted_(ours_.control, theirs_.control),
      held_(ours_.control, theirs_.control),
      lender_(ours_.control, theirs_.control),
      borrower_(ours_.control, theirs_.control, device.settings().pull == false ? 0 : peer.process),
      their_doorbell_(Mapping::of_sealed(peer.files[Message::kDoorbell], sizeof(Doorbell),
                                         Mapping::Mode::kWritable)),
      wake_(std::move(peer.files[Message::kWake])),
      socket_(std::move(socket)),
      watch_(device.lane().control(), socket_.get(), EPOLLIN, [this](uint32_t) { take_message(); }),
      doorbell_bit_(device.poller().add(*this)) {
  ours_.control.doorbell_bit = doorbell_bit_;
  ours_.control.takes_barriers = device.poller().barrier().works();
}

Channel::~Channel() {
  if (outlet_) outlet_->channel = nullptr;
  device_.poller().remove(*this);
}

// ---- Leases and pools

void Channel::offer_lease(uint32_t link, LeaseSet& granted, memory::Key remote_key) noexcept {
  const memory::Grant* region = device_.transport().remote_keys().find(remote_key);
  if (!region || !device_.copies_directly()) return;
  std::optional<Lease> lease = granted_.grant(granted, *region);
  if (!lease) return;
  lease->link = link;
  try {
    notices_.emplace_back(Kind::kLease, *lease);
  } catch (const std::bad_alloc&) {
    return;  // The ring goes on carrying that link's RDMA.
  }
  send_notices();
}

void Channel::end_leases(LeaseSet leases) noexcept {
  if (leases == 0) return;
  granted_.end(leases, device_.poller().barrier());
  owes_recall_ = true;
  send_notices();
}

Arena* Channel::offer_pool() noexcept {
  const base::Uncancellable uncancellable;
  try {
    Pool& pool = device_.pool();
    send_message(socket_, Message::Kind::kPool, device_.id(), peer_address_, {pool.file.get()});
    return &pool.arena;
  } catch (const std::exception&) {
    return nullptr;
  }
}

void Channel::take_message() noexcept {
  try {
    const std::optional<Message> message = receive_message(socket_);
    if (!message || message->kind != Message::Kind::kPool || their_pool_) return;
    their_pool_ = Mapping::of_sealed(message->files[0], kPoolSize, Mapping::Mode::kReadOnly);
    payloads_in_.add(Place::kPool, their_pool_.data());
    ours_.control.has_mapped_pool = true;
  } catch (const base::Error& error) {
    if (error.code != ECONNRESET) return;  // The area goes on carrying everything.
    if (state_ == State::kOpen) state_ = State::kHungUp;
    device_.tidy();
  }
}

// ---- The end

void Channel::distrust(const char* violation) noexcept {
  if (std::exchange(state_, State::kDistrusted) == State::kDistrusted) return;
  base::log(base::Log::kError, "dropping a peer on this host, which sent %s", violation);
  device_.tidy_soon();
}

void Channel::wind_up() noexcept {
  // Bounded, since a peer that has hung up can still write.
  for (uint32_t rounds = 0; rounds < kSlots && in_.has_record() && work(); ++rounds) {
  }
  const bool orderly = state_ == State::kHungUp && theirs_.control.closed && !in_.has_record();
  const char* cause = state_ == State::kHungUp ? "the peer's process ended without disconnecting"
                                               : provider::cause::kProtocol;
  for (Link* link : links_) {
    if (link) link->peer_left(orderly ? Outcome::kDisconnected : Outcome::kBroken, cause);
  }
  while (!requests_.empty()) requests_.front().withdraw();
  // The peer may only have lacked the resources for the channel. If it is gone, the next try tells.
  while (!connectors_.empty()) connectors_.front().end(Outcome::kBusy);
}

}  // namespace shm
