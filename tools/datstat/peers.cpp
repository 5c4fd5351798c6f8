#include "tools/datstat/peers.hpp"

#include <sys/stat.h>

#include <set>
#include <unordered_map>

#include "tools/datstat/format.hpp"

namespace datstat {
namespace {

ino_t namespace_of(const std::string& process, const char* kind) {
  struct stat status {};
  stat(("/proc/" + process + "/ns/" + kind).c_str(), &status);
  return status.st_ino;
}

bool shares_our_pids(const Process& process) {
  return namespace_of(std::to_string(process.pid), "pid") == namespace_of("self", "pid");
}

bool has_local_peer(const Endpoint& endpoint) {
  const stats::Connection& connection = endpoint.now.connection;
  return endpoint.is_live() &&
         (connection.path == stats::Path::kShm || (connection.detour != stats::Detour::kNone &&
                                                   connection.detour != stats::Detour::kOtherHost));
}

std::string network_of(const Process& process) {
  return std::to_string(namespace_of(std::to_string(process.pid), "net"));
}

std::string key_of(const std::string& network, const base::Address& from, const base::Address& to) {
  return network + ' ' + text_of(from) + ' ' + text_of(to);
}

bool lacks_receives(const Ia& ia, const stats::Endpoint& endpoint) {
  const auto* srq = find(ia.srqs, endpoint.srq);
  // A verbs device keeps a message that finds no receive at its sender.
  if (endpoint.connection.path != stats::Path::kVerbs) return endpoint.parked_at != base::Time{};
  return (srq ? srq->now.receives : endpoint.receives).available() == 0;
}

/// By their network and their two addresses.
using Ends = std::unordered_multimap<std::string, Peer>;

Ends ends_of(std::span<const Process> processes) {
  Ends ends;
  for (const Process& process : processes) {
    const std::string network = network_of(process);
    for (const Ia& ia : process.ias) {
      for (const Endpoint& endpoint : ia.endpoints) {
        if (!has_local_peer(endpoint)) continue;
        const stats::Connection& connection = endpoint.now.connection;
        ends.emplace(key_of(network, connection.local, connection.remote),
                     Peer{process.pid, process.is_stopped, lacks_receives(ia, endpoint.now)});
      }
    }
  }
  return ends;
}

/// `pid` is 0 if it is not known.
Peer find_peer(const Ends& ends, const std::string& key, pid_t pid,
               std::span<const Process> neighbours) {
  const auto [first, last] = ends.equal_range(key);
  const auto end =
      std::find_if(first, last, [&](const auto& one) { return pid == 0 || one.second.pid == pid; });
  if (end != last) return end->second;
  const auto process = std::ranges::find(neighbours, pid, &Process::pid);
  return {.pid = pid, .is_stopped = process != neighbours.end() && process->is_stopped};
}

}  // namespace

std::vector<Process> read_neighbours(const Process& process) {
  std::set<pid_t> pids;
  for (const Ia& ia : process.ias) {
    for (const Endpoint& endpoint : ia.endpoints) {
      if (has_local_peer(endpoint)) pids.insert(std::max(endpoint.now.connection.peer_pid, 0));
    }
  }
  if (pids.contains(0) || (!pids.empty() && !shares_our_pids(process))) return read_all_processes();
  std::vector<Process> neighbours;
  std::ranges::transform(pids, std::back_inserter(neighbours), read_process);
  return neighbours;
}

void find_peers(std::span<Process> processes, std::span<const Process> neighbours) {
  const Ends ends = ends_of(neighbours);
  for (Process& process : processes) {
    const std::string network = network_of(process);
    const bool same_pids = shares_our_pids(process);
    const auto pid_in = [&](const stats::Connection& connection) {
      return same_pids ? std::max(connection.peer_pid, 0) : 0;
    };
    for (Ia& ia : process.ias) {
      for (stats::Ending& ending : ia.endings)
        ending.connection.peer_pid = pid_in(ending.connection);
      for (Endpoint& endpoint : ia.endpoints) {
        if (!has_local_peer(endpoint)) continue;
        const stats::Connection& connection = endpoint.now.connection;
        endpoint.peer = find_peer(ends, key_of(network, connection.remote, connection.local),
                                  pid_in(connection), neighbours);
      }
    }
  }
}

}  // namespace datstat
