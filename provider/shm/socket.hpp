// The Unix sockets by which lanes find each other, learn who the other is, and pass files.
#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>

#include "base/address.hpp"
#include "base/fd.hpp"

namespace shm {

/// Random, and so unique among the lanes of this host.
using LaneId = uint64_t;

/// In the abstract namespace, which like an IP address belongs to the network namespace.
std::string socket_name(const base::Address& listener);
std::string socket_name(LaneId lane);

struct Message {
  enum class Kind : uint32_t {
    kHello,    // From the dialler.
    kWelcome,  // The answer, with the files kDoorbell and kWake.
    kKnown,    // The answer of a lane that has a channel to the dialler already.
    kRefusal,  // The answer of one that may not share memory with it.
    kJoin,     // From the dialler, with all three files.
    kPool,     // From either side of a channel, with its pool as the first file.
  };
  enum File { kDoorbell, kWake, kChannel, kFileCount };

  Kind kind{};
  LaneId lane = 0;
  base::Address address;
  // The rest is filled in on receipt.
  bool from_our_user = false;  // By what the kernel says of the sender as it sent this.
  pid_t process = 0;           // 0 if it is in another PID namespace.
  std::array<base::Fd, kFileCount> files;
};

/// Fails with EADDRINUSE if the name is taken.
base::Fd listen_at(const std::string& name);
/// Empty, with errno set, if no caller waits or no descriptor is left.
base::Fd accept_from(const base::Fd& listener) noexcept;
/// Empty, with errno set: to EAGAIN if the listener's queue is full, to ECONNREFUSED if nobody
/// listens, and to EACCES if the listener cannot be our user.
base::Fd dial(const std::string& name);
/// Whether the peer of an accepted socket was our user when it dialled.
bool was_dialled_by_our_user(const base::Fd& socket) noexcept;

/// Fails with ECONNRESET if the other side has hung up, and with EAGAIN if it is worth another try.
void send_message(const base::Fd& socket, Message::Kind kind, LaneId lane,
                  const base::Address& address, std::initializer_list<int> files = {});
/// Nothing if none has come. Fails with ECONNRESET likewise, or with EPROTO for nonsense.
std::optional<Message> receive_message(const base::Fd& socket);

}  // namespace shm
