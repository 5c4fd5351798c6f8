// A copy of what a process shows of its IAs. The process takes no part in making it.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/stats/sheet.hpp"

namespace datstat {

/// A record, and the same as an earlier snapshot had it: all zero if that had none.
template <class Record>
struct Seen {
  Record now;
  Record before{};
};

/// The other end of a connection, if it is on this host.
struct Peer {
  pid_t pid = 0;
  bool is_stopped = false;
  bool lacks_receives = false;
};

struct Endpoint : Seen<stats::Endpoint> {
  /// Whether it has a peer, or is getting one.
  bool is_live() const noexcept;
  uint64_t requests_outstanding() const noexcept;
  /// Whether it has requests whose end the device will tell of.
  bool awaits_requests() const noexcept;

  Peer peer;
};

struct Ia : Seen<stats::Ia> {
  uint64_t inode = 0;               // Of its sheet.
  std::vector<Endpoint> endpoints;  // These four are in the order of their numbers.
  std::vector<Seen<stats::Srq>> srqs;
  std::vector<Seen<stats::Evd>> evds;
  std::vector<Seen<stats::ServicePoint>> service_points;
  std::vector<stats::Ending> endings;  // Oldest first.
};

struct Process {
  /// Never negative, whatever `then` is.
  double seconds_since(base::Time then) const noexcept;
  /// Fills in what each record was `before`.
  void compare_with(const Process& earlier);

  pid_t pid = 0;
  std::string name;
  bool is_stopped = false;
  base::Time read_at;   // By the process's own clock.
  double interval = 0;  // Seconds since the snapshot that it was compared with.
  std::vector<Ia> ias;
  unsigned foreign_ias = 0;  // With sheets that we cannot read.
};

/// It has no IA, and errno says why, if it is gone or not ours to see.
Process read_process(pid_t pid);
/// Those that have an IA open, and that we may see.
std::vector<Process> read_all_processes();

/// The one with that number, or null.
template <class Row>
const Row* find(const std::vector<Row>& rows, stats::Number number) {
  const auto found =
      std::ranges::lower_bound(rows, number, {}, [](const Row& row) { return row.now.number; });
  return found != rows.end() && found->now.number == number ? &*found : nullptr;
}

/// Both ways, whoever has posted it.
struct Traffic {
  static Traffic of(const stats::Endpoint& record) noexcept;

  stats::Tally out;
  stats::Tally in;
};

}  // namespace datstat
