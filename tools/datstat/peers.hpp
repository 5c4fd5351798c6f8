// Finding the other ends of connections among the processes of this host.
#pragma once

#include <span>

#include "tools/datstat/snapshot.hpp"

namespace datstat {

/// The processes that the peers of `process` can be.
std::vector<Process> read_neighbours(const Process& process);

/// Fills in the `peer` of each endpoint, and leaves no process id that means another to us.
void find_peers(std::span<Process> processes, std::span<const Process> neighbours);

}  // namespace datstat
