// A TCP socket that never blocks, raises no SIGPIPE, and whose I/O is no cancellation point.
#pragma once

#include <sys/uio.h>

#include <chrono>
#include <optional>

#include "base/address.hpp"
#include "base/fd.hpp"
#include "base/rail.hpp"
#include "provider/iwarp/fifo.hpp"

namespace iwarp {

class Socket {
 public:
  /// What the kernel knows about the connection.
  struct Status {
    bool established = false;  // Neither side has closed it.
    bool closed = false;       // Nothing more can be sent, as after a reset.
    bool retrying = false;     // The peer's host has failed to answer.
    std::chrono::milliseconds silence{};
    uint32_t segment_size = 0;
  };

  explicit Socket(base::Fd fd) noexcept : fd_(std::move(fd)) {}
  /// The sockets that it accepts inherit tune(patience).
  static Socket listening(const base::Address& local, std::chrono::seconds patience);
  /// Ready for connect(). A port that is chosen only then can serve for several peers.
  static Socket calling_from(const base::Address& local, bool choose_port_now);
  /// Of a listening socket: a second one on its port, for the callers that come by `rail`.
  Socket twin_on(const base::Rail& rail, std::chrono::seconds patience) const;

  int fd() const noexcept { return fd_.get(); }
  explicit operator bool() const noexcept { return static_cast<bool>(fd_); }

  /// Empty, with errno set, on failure.
  Socket accept(base::Address& remote) const noexcept;
  /// Starts to connect, or looks how that is going: 0, EINPROGRESS, or why it has failed.
  int connect(const base::Address& remote) const noexcept;
  /// No delay for small writes, and an error once an idle peer has been silent for `patience`.
  void tune(std::chrono::seconds patience) const noexcept;

  // These say how many bytes moved. With none, the socket is not ready or its direction is over.
  size_t send(Bytes bytes) noexcept;
  size_t send(std::span<const iovec> pieces) noexcept;
  size_t receive(std::span<std::byte> room) noexcept;
  /// Nothing, and the bytes stay in the socket, if a page of the first piece has failed.
  std::optional<size_t> receive(std::span<const iovec> pieces) noexcept;
  size_t discard_input() noexcept;
  /// Pops what it sends. True if nothing is left.
  bool send_all(Fifo& bytes) noexcept;
  /// Sends `size` bytes that are in a pipe. Nothing, with errno set, if the call is not allowed.
  std::optional<size_t> splice(const base::Fd& pipe, size_t size, bool more) noexcept;

  bool can_send() const noexcept { return can_send_; }
  bool can_receive() const noexcept { return can_receive_; }
  /// Why the peer's stream may have been cut short, or 0. A reset behind its FIN does not count.
  int failure() const noexcept { return failure_; }
  /// Ends both directions for that reason. What has arrived can still be read.
  void abandon(int error) noexcept;

  /// Of the bytes that TCP has taken, those that it has not yet put on the network,
  size_t untransmitted() const noexcept;
  /// and those that the peer's host has not acknowledged. A FIN counts as one byte.
  size_t unacknowledged() const noexcept;
  /// Whether EPOLLOUT is to wait until all is transmitted. The next send switches it off.
  void signal_when_transmitted(bool on) noexcept;

  /// Sends a FIN behind what has been written.
  void half_close() noexcept;
  /// Makes the close a reset, which overtakes what has been written.
  void reset_on_close() const noexcept;

  base::Address local() const noexcept;
  Status status() const noexcept;

 private:
  void listen_at(const base::Address& local, std::chrono::seconds patience) const;
  size_t sent(long result) noexcept;
  size_t received(long result) noexcept;
  size_t queued(int request) const noexcept;
  void set(int level, int option, int value) const noexcept;

  base::Fd fd_;
  int failure_ = 0;
  bool can_send_ = true;
  bool can_receive_ = true;
  bool signals_when_transmitted_ = false;
};

/// An unbound socket that never blocks.
base::Fd open_udp(int family);

/// False where there is doubt.
bool is_this_host(const base::Address& address) noexcept;

}  // namespace iwarp
