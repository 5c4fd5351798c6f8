// The records that belong to no link, and the links that they set up.
#include <unistd.h>

#include "base/error.hpp"
#include "provider/shm/connector.hpp"
#include "provider/shm/device.hpp"
#include "provider/shm/listener.hpp"

namespace shm {

using provider::Outcome;

void Channel::post(Notices& notices) noexcept {
  notices_.splice(notices_.end(), notices);
  send_notices();
}

void Channel::send_notices() noexcept {
  write_notices();
  if (has_notices_) device_.poller().schedule(*this);
}

bool Channel::write_notices() noexcept {
  const uint32_t before = out_.written();
  if (owes_recall_) owes_recall_ = !write(Kind::kRecall, 0, 0, provider::Bytes{}, {});
  while (!notices_.empty() && write(notices_.front().kind, 0, 0, notices_.front().payload(), {})) {
    notices_.pop_front();
  }
  has_notices_ = owes_recall_ || !notices_.empty();
  if (out_.written() == before) return false;
  notify();
  return true;
}

bool Channel::take_back_request(uint64_t token) noexcept {
  const auto found = std::ranges::find_if(notices_, [&](const Notice& notice) {
    provider::Bytes payload = notice.payload();
    return notice.kind == Kind::kConnect && take_body<Setup>(payload)->token == token;
  });
  if (found == notices_.end()) return false;
  notices_.erase(found);
  return true;
}

void Channel::take_notice(const Record& record, uint32_t link) {
  provider::Bytes rest = record.payload;
  if (record.kind == Kind::kRecall) return held_.drop(held_.ended());
  if (record.kind == Kind::kLease) {
    const std::optional<Lease> lease = take_body<Lease>(rest);
    Link* holder = lease ? link_numbered(lease->link) : nullptr;
    if (holder && device_.copies_directly()) holder->take_lease(*lease, peer_process_);
    return;
  }
  const std::optional<Setup> setup = take_body<Setup>(rest);
  if (!setup) return distrust("a record for no link");
  switch (record.kind) {
    case Kind::kConnect: return take_connect(*setup, rest);
    case Kind::kAccept: return take_accept(link, *setup, rest);
    case Kind::kReject: {
      const auto found = device_.connectors().find(setup->token);
      if (found != device_.connectors().end()) found->second->rejected(setup->outcome, rest);
      return;
    }
    case Kind::kCancel:
      for (Request& request : requests_) {
        if (request.token() == setup->token) return request.withdraw();
      }
      return;
    default: return distrust("a record for no link");
  }
}

void Channel::take_connect(const Setup& setup, provider::Bytes private_data) {
  if (is_lost()) return;
  if (request_count_ + notices_.size() >= kMaxLinks) return distrust("too many requests");
  auto request = std::make_unique<Request>(*this, setup, private_data);
  // If we have changed user, the caller is to dial again, and so find out who we are now.
  const Listener* listener = user_ == geteuid() ? device_.listener_on(setup.to_port) : nullptr;
  if (!listener) return request->answer(Outcome::kNoListener);
  listener->acceptor().requested(std::move(request));
}

void Channel::take_accept(uint32_t number, const Setup& setup, provider::Bytes private_data) {
  if (number % 2 == parity_ || number >= kMaxLinks) return distrust("a bad link number");
  const auto found = device_.connectors().find(setup.token);
  Connector* connector = found != device_.connectors().end() ? found->second : nullptr;
  try {
    if (links_.size() <= number) links_.resize(number + 1);
    links_[number] = new Link(device_, *this, number, setup);
  } catch (const std::bad_alloc&) {
    if (connector) connector->end(Outcome::kRefused);  // Another try would be accepted twice.
    throw;
  }
  Link& link = *links_[number];
  connector ? link.open(connector->release(), private_data) : link.abort(Outcome::kDisconnected);
}

void Channel::note_same_user() noexcept { user_ = geteuid(); }

bool Channel::leads_to_listener(const base::Address& listener) const noexcept {
  return !is_lost() && std::ranges::count(listeners_, listener) > 0 && user_ == geteuid();
}

void Channel::add(Connector& connector, const base::Address& listener) noexcept {
  connectors_.push_back(connector);
  try {
    if (std::ranges::count(listeners_, listener) == 0) listeners_.push_back(listener);
  } catch (const std::bad_alloc&) {
    // The next connect dials again.
  }
}

void Channel::add(Request& request) noexcept {
  requests_.push_back(request);
  ++request_count_;
}

void Channel::remove(Request& request) noexcept {
  request.unlink();
  --request_count_;
}

uint32_t Channel::add(Link& link) {
  uint32_t number = lowest_free_;
  while (link_numbered(number)) number += 2;
  if (number >= kMaxLinks) base::fail("accepting a peer that closes nothing", ENOSPC);
  if (links_.size() <= number) links_.resize(number + 1);
  links_[number] = &link;
  lowest_free_ = number + 2;
  return number;
}

void Channel::remove(Link& link, uint32_t number) noexcept {
  link.base::ListHook<Channel>::unlink();
  links_[number] = nullptr;
  if (number % 2 == parity_) lowest_free_ = std::min(lowest_free_, number);
}

}  // namespace shm
