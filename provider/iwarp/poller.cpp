#include "provider/iwarp/poller.hpp"

#include "provider/iwarp/connection.hpp"

namespace iwarp {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kRoundsUntilInactive = 1024;
constexpr uint32_t kStreakToLeaveEpoll = 64;
// How often we ask epoll. A message on an active connection may have to wait for the answer.
constexpr base::Duration kEpollWhenQuiet = 1us;
constexpr base::Duration kEpollBesideTraffic = 12us;
constexpr base::Duration kEpollWhenAllAreActive = 200us;

}  // namespace

Poller::Poller(progress::Lane& lane, bool& dormant) noexcept : lane_(lane), dormant_(dormant) {
  dormant_ = true;
}

Poller::~Poller() = default;

void Poller::remove(Connection& connection) noexcept {
  dormant_ = --connections_ == 0;
  for (Active& active : active_) {
    if (active.connection == &connection) active = {};
  }
}

void Poller::schedule(Connection& connection) noexcept {
  if (connection.is_linked()) return;
  scheduled_.push_back(connection);
  lane_.expedite();
}

void Poller::note_traffic(Connection& connection) noexcept {
  worked_ = true;
  const auto idleness = [&](const Active& active) {
    if (active.connection == &connection) return ~0U;
    return active.connection ? round_ - active.last_round : ~0U - 1;
  };
  Active& place = active_[idleness(active_[1]) > idleness(active_[0])];
  if (place.connection != &connection) {
    vacate(place);
    if (connection.is_loopback) lane_.crowd().heard(connection.heard_in);
    place.connection = &connection;
    asked_epoll_at_ = {};  // There may be more like it.
  }
  place.last_round = round_++;
  if (++place.streak >= kStreakToLeaveEpoll && lane_.polled()) connection.set_polled(true);
}

void Poller::vacate(Active& active) noexcept {
  if (Connection* connection = std::exchange(active, {}).connection) connection->set_polled(false);
}

bool Poller::arm() noexcept {
  for (Active& active : active_) {
    active.streak = 0;
    if (active.connection) active.connection->set_polled(false);
  }
  return scheduled_.empty();
}

bool Poller::progress() noexcept {
  ++round_;
  base::List<Connection, Scheduled> due;
  due.swap(scheduled_);
  worked_ = !due.empty();
  for (Active& active : active_) {
    if (active.connection && round_ - active.last_round > kRoundsUntilInactive) vacate(active);
    if (active.connection && !active.connection->is_linked()) due.push_back(*active.connection);
  }
  while (!due.empty()) due.front().serve();
  ask_epoll();
  return worked_;
}

void Poller::ask_epoll() noexcept {
  const uint32_t active = (active_[0].connection != nullptr) + (active_[1].connection != nullptr);
  const base::Duration interval = active == 0                         ? kEpollWhenQuiet
                                  : active < connections_ || blocked_ ? kEpollBesideTraffic
                                                                      : kEpollWhenAllAreActive;
  const base::Time now = base::Clock::now();
  // What has just arrived reaches the program first, unless that has gone on for long.
  if (now < asked_epoll_at_ + (worked_ ? 2 * interval : interval)) return;
  asked_epoll_at_ = now;
  blocked_ = false;
  lane_.data().dispatch();
}

}  // namespace iwarp
