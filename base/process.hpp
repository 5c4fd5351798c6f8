// Other processes of this host, as far as the kernel lets us see them. None of this stops or
// slows them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/address.hpp"

namespace base {

std::vector<pid_t> process_ids();

/// Paths in /proc to those of a process's descriptors whose link starts with `target`.
/// Empty, with errno set, if it is gone or not ours to see; with errno 0 if it has none.
std::vector<std::string> descriptors_of(pid_t process, std::string_view target);

struct SocketOwner {
  uid_t user;  // Who made it.
  uint64_t inode;
};

/// Of the established TCP socket at `from` that is connected to `to`, if it is in our network.
std::optional<SocketOwner> owner_of_socket(const Address& from, const Address& to);

/// A process that has the socket open; 0 if we can see none.
pid_t holder_of_socket(uint64_t inode);

}  // namespace base
