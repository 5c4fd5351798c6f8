// What the connections of one adapter share, and which of them is served when.
#pragma once

#include <array>

#include "provider/iwarp/batch.hpp"
#include "provider/tavor/transport.hpp"

namespace iwarp {

class Connection;
class Farewell;
class Sender;

/// Asking epoll and then reading is two system calls, so pollers read the sockets that were last
/// active directly, and ask about the rest only every few microseconds.
class Hub {
 public:
  struct Scheduled;  // The tag of a list.

  explicit Hub(tavor::Transport& transport) noexcept;
  /// Waits briefly for connections that still have bytes to deliver.
  ~Hub();

  tavor::Transport& transport() noexcept { return transport_; }
  tavor::Engine& engine() noexcept { return transport_.engine(); }
  const tavor::Settings& settings() const noexcept { return transport_.settings(); }
  std::chrono::seconds dead_peer_time() const noexcept {
    return std::chrono::seconds(settings().dead_peer_s);
  }
  /// For how long a peer may take over its next step of setting up.
  tavor::Duration setup_time() const noexcept {
    return std::min(dead_peer_time(), std::chrono::seconds(10));
  }
  Pool& pool() noexcept { return pool_; }
  Batch& batch() noexcept { return batch_; }
  tavor::List<Farewell>& farewells() noexcept { return farewells_; }

  void add(Connection&) noexcept { ++connections_; }
  void remove(Connection& connection) noexcept;
  /// It has work that no descriptor will announce.
  void schedule(Connection& connection) noexcept;
  /// It has just been of use, and so is likely to be again.
  void note_traffic(Connection& connection) noexcept;
  /// It waits for room in its socket, which only epoll tells of.
  void note_blocked() noexcept { blocked_ = true; }
  /// Changes whenever anybody looks for work.
  uint32_t round() const noexcept { return round_; }

  bool progress() noexcept { return connections_ > 0 && serve(); }
  /// As tavor::Worker::arm().
  bool arm() noexcept;

  tavor::Time posted_at;              // Of the latest post that was not behind others held back.
  std::array<Sender*, 4> splicing{};  // Those that have a splicer.

 private:
  struct Active {
    Connection* connection = nullptr;
    uint32_t last_round = 0;  // In which it had traffic.
    uint32_t streak = 0;      // Rounds with traffic since anybody slept.
  };

  static void vacate(Active& active) noexcept;
  bool serve() noexcept;
  void survey() noexcept;

  tavor::Transport& transport_;
  uint32_t connections_ = 0;
  uint32_t round_ = 0;
  bool worked_ = false;
  bool blocked_ = false;
  std::array<Active, 2> active_;
  tavor::Time surveyed_at_;
  tavor::List<Connection, Scheduled> scheduled_;
  Pool pool_;
  tavor::List<Farewell> farewells_;
  Batch batch_;
};

}  // namespace iwarp
