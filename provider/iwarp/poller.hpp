// Which of a lane's connections is served when.
#pragma once

#include <array>

#include "provider/progress/lane.hpp"

namespace iwarp {

class Connection;

/// Asking epoll and then reading is two system calls. So a program that polls reads the two
/// sockets that were last active directly, and asks epoll about the rest every few microseconds.
class Poller {
 public:
  struct Scheduled;  // The tag of a list.

  /// Keeps its device's `dormant` up to date.
  Poller(progress::Lane& lane, bool& dormant) noexcept;
  ~Poller();

  void add(Connection&) noexcept { dormant_ = ++connections_ == 0; }
  void remove(Connection& connection) noexcept;
  /// It has work that no descriptor will announce.
  void schedule(Connection& connection) noexcept;
  /// It has just received something, and so is likely to again.
  void note_traffic(Connection& connection) noexcept;
  /// A connection waits for its socket to become writable, which only epoll tells of.
  void note_blocked() noexcept { blocked_ = true; }
  /// Changes whenever anybody looks for work.
  uint32_t round() const noexcept { return round_; }

  /// These two are as in progress::Worker.
  bool progress() noexcept;
  bool arm() noexcept;

 private:
  struct Active {
    Connection* connection = nullptr;
    uint32_t last_round = 0;  // In which it had traffic.
    uint32_t streak = 0;      // Rounds with traffic since anybody slept.
  };

  static void vacate(Active& active) noexcept;
  void ask_epoll() noexcept;

  progress::Lane& lane_;
  bool& dormant_;
  uint32_t connections_ = 0;
  uint32_t round_ = 0;
  bool worked_ = false;
  bool blocked_ = false;
  std::array<Active, 2> active_;
  base::Time asked_epoll_at_;
  base::List<Connection, Scheduled> scheduled_;
};

}  // namespace iwarp
