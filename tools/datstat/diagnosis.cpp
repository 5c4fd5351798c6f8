#include "tools/datstat/diagnosis.hpp"

#include <map>

#include "base/stats/words.hpp"
#include "tools/datstat/format.hpp"

namespace datstat {
namespace {

using stats::Detour;
using stats::State;
using std::to_string;

/// After this many seconds, a fault that has left no trace is history.
constexpr double kRecent = 60;
/// Of the problems of one kind in one IA.
constexpr size_t kMostOfAKind = 8;

bool is_parked(const Endpoint& endpoint) { return endpoint.now.parked_at != base::Time{}; }

bool is_in_transit(const Endpoint& endpoint) {
  const State state = endpoint.now.state;
  return state == State::kConnecting || state == State::kAccepting ||
         state == State::kDisconnecting;
}

/// Connections that have the same trouble, and the one that has had it longest.
struct Group {
  void add(const Endpoint& endpoint, double its_seconds = 0) {
    if (count++ > 0 && its_seconds <= seconds) return;
    worst = &endpoint;
    seconds = its_seconds;
  }
  /// As in "2 connections wait".
  std::string subject(const char* one_does, const char* many_do) const {
    return counted(count, "connection") + ' ' + (count == 1 ? one_does : many_do);
  }
  std::string example() const {
    return "EP " + to_string(worst->now.number) + " with " + text_of(worst->now.connection.remote) +
           ", for " + duration(seconds);
  }

  size_t count = 0;
  const Endpoint* worst = nullptr;
  double seconds = 0;
};

class Examination {
 public:
  Examination(const Process& process, size_t index, double patience, std::vector<Problem>& problems)
      : process_(process),
        ia_(process.ias[index]),
        number_(index + 1),
        patience_(patience),
        problems_(problems) {}

  void run() {
    check_peers();
    check_receives();
    check_silent_srqs();
    check_requests();
    check_transitions();
    check_service_points();
    check_evds();
    check_endings();
    check_paths();
  }

 private:
  double since(base::Time then) const { return process_.seconds_since(then); }

  void report(const char* kind, std::string text) {
    const size_t earlier = reported_[kind]++;
    if (earlier == kMostOfAKind) text = "there are more like the last";
    if (earlier <= kMostOfAKind) problems_.push_back({kind, number_, std::move(text)});
  }

  void check_peers() {
    std::map<pid_t, Group> stopped;
    for (const Endpoint& endpoint : ia_.endpoints) {
      const Peer& peer = endpoint.peer;
      if (peer.is_stopped && peer.pid != process_.pid) stopped[peer.pid].add(endpoint);
    }
    for (const auto& [pid, group] : stopped) {
      report("peer_stopped", "peer " + to_string(pid) + " is stopped, and has " +
                                 counted(group.count, "connection"));
    }
  }

  void check_receives() {
    std::map<stats::Number, Group> by_srq;
    for (const Endpoint& endpoint : ia_.endpoints) {
      if (is_parked(endpoint))
        by_srq[endpoint.now.srq].add(endpoint, since(endpoint.now.parked_at));
    }
    for (const auto& [number, group] : by_srq) {
      if (group.seconds < patience_) continue;
      const std::string wait = group.subject("waits", "wait") + " for a receive";
      if (const auto* srq = find(ia_.srqs, number)) {
        report("srq_empty", wait + " on SRQ " + to_string(number) + ", empty for " +
                                duration(since(srq->now.receives.emptied_at)));
      } else {
        report("no_receive", wait + " to be posted: " + group.example());
      }
    }
  }

  // A verbs device does not tell of the messages that it turns back.
  void check_silent_srqs() {
    std::map<stats::Number, Group> users;
    for (const Endpoint& endpoint : ia_.endpoints) {
      const stats::Endpoint& record = endpoint.now;
      if (record.state == State::kConnected && record.connection.path == stats::Path::kVerbs) {
        users[record.srq].add(endpoint);
      }
    }
    for (const auto& [number, group] : users) {
      const auto* srq = find(ia_.srqs, number);
      if (!srq || srq->now.receives.available() > 0) continue;
      const double seconds = since(srq->now.receives.emptied_at);
      if (seconds < patience_) continue;
      report("srq_empty", group.subject("gets", "get") + " no receive on SRQ " + to_string(number) +
                              ", empty for " + duration(seconds));
    }
  }

  void check_requests() {
    std::map<bool, Group> stalled;  // By whether the peer lacks receives.
    for (const Endpoint& endpoint : ia_.endpoints) {
      const stats::Requests& before = endpoint.before.requests;
      const bool is_same =
          before.finished == endpoint.now.requests.finished && before.posted > before.finished;
      const double seconds = since(endpoint.now.moved_at);
      if (endpoint.awaits_requests() && is_same && seconds >= patience_) {
        stalled[endpoint.peer.lacks_receives].add(endpoint, seconds);
      }
    }
    for (const auto& [lacks_receives, group] : stalled) {
      report("requests_stalled",
             group.subject("has", "have") + " requests that do not move" +
                 (lacks_receives ? ", since the peer posts no receive: " : ": ") + group.example());
    }
  }

  void check_transitions() {
    std::map<State, Group> slow;
    for (const Endpoint& endpoint : ia_.endpoints) {
      const double seconds = since(endpoint.now.moved_at);
      if (is_in_transit(endpoint) && seconds >= patience_)
        slow[endpoint.now.state].add(endpoint, seconds);
    }
    for (const auto& [state, group] : slow) {
      report("peer_silent",
             group.subject("is", "are") + " still " + words_for(state) + ": " + group.example());
    }
  }

  void check_service_points() {
    for (const auto& [point, before] : ia_.service_points) {
      const double seconds = since(point.answered_at);
      if (point.unanswered == 0 || seconds < patience_) continue;
      report("requests_unanswered",
             "qualifier " + to_string(point.qualifier) + " has " +
                 counted(uint64_t{point.unanswered} + point.queued, "connection request") +
                 ", and has answered none for " + duration(seconds));
    }
  }

  void check_evds() {
    for (const auto& [evd, before] : ia_.evds) {
      const double seconds = since(evd.overflowed_at);
      const bool is_over = evd.pushed - evd.popped + evd.others >= evd.length;
      if (evd.overflows == 0 || (evd.lost == 0 && !is_over && seconds > kRecent)) continue;
      report("evd_overflow",
             "EVD " + to_string(evd.number) + " of length " + to_string(evd.length) +
                 " overflowed " + duration(seconds) + " ago" +
                 (evd.lost > 0 ? ", and has lost " + counted(evd.lost, "event") : ""));
    }
  }

  void check_endings() {
    for (const stats::Ending& ending : ia_.endings) {
      const Endpoint* endpoint = find(ia_.endpoints, ending.endpoint);
      const bool is_left = endpoint && endpoint->now.state == State::kDisconnected &&
                           endpoint->now.moved_at <= ending.at;
      const double seconds = since(ending.at);
      if (!ending.failed || !(is_left || (ending.broke && seconds <= kRecent))) continue;
      report("connection_failed", "the connection of EP " + to_string(ending.endpoint) + " with " +
                                      text_of(ending.connection.remote) + " failed " +
                                      duration(seconds) + " ago: " + printable(ending.cause));
    }
  }

  // Only where this side has tried shared memory.
  void check_paths() {
    std::map<Detour, Group> detours;
    for (const Endpoint& endpoint : ia_.endpoints) {
      const Detour detour = endpoint.now.connection.detour;
      if (endpoint.now.state == State::kConnected && detour >= Detour::kNoShmListener &&
          detour <= Detour::kPeerRefused) {
        detours[detour].add(endpoint);
      }
    }
    for (const auto& [detour, group] : detours) {
      report("local_tcp",
             group.subject("goes", "go") + " by TCP within this host: " + words_for(detour));
    }
  }

  const Process& process_;
  const Ia& ia_;
  size_t number_;
  double patience_;
  std::vector<Problem>& problems_;
  std::map<std::string_view, size_t> reported_;
};

}  // namespace

double seconds_stuck(const Process& process, const Endpoint& endpoint) {
  const bool waits = endpoint.awaits_requests() || is_in_transit(endpoint);
  return std::max(is_parked(endpoint) ? process.seconds_since(endpoint.now.parked_at) : 0,
                  waits ? process.seconds_since(endpoint.now.moved_at) : 0);
}

bool needs_second_look(const Process& process, double patience) {
  return std::ranges::any_of(process.ias, [&](const Ia& ia) {
    return std::ranges::any_of(ia.endpoints, [&](const Endpoint& endpoint) {
      return endpoint.awaits_requests() && process.seconds_since(endpoint.now.moved_at) >= patience;
    });
  });
}

std::vector<Problem> diagnose(const Process& process, double patience) {
  std::vector<Problem> problems;
  if (process.is_stopped) {
    problems.push_back({"stopped", 0, "process " + to_string(process.pid) + " is stopped"});
  }
  if (process.foreign_ias > 0) {
    problems.push_back({"other_release", 0,
                        "this datstat cannot read " + counted(process.foreign_ias, "IA") +
                            ": use the one that came with the process's library"});
  }
  for (size_t index = 0; index < process.ias.size(); ++index) {
    Examination(process, index, patience, problems).run();
  }
  return problems;
}

}  // namespace datstat
