// A socket to another adapter, from its connect until it belongs to a Peer.
#pragma once

#include <optional>

#include "provider/shm/handshake.hpp"
#include "provider/shm/link.hpp"

namespace shm {

/// Owned by the hub, and destroyed by itself when it is over.
class Meeting : public tavor::ListHook<> {
 public:
  /// Null if no process of our user listens there.
  static Meeting* dial(Hub& hub, const tavor::Address& listener);
  static void answer(Hub& hub, tavor::Fd socket);

  bool dials(const tavor::Address& listener) const noexcept { return listener_ == listener; }
  /// The link joins the channel when there is one.
  void enlist(Link& link) noexcept { waiting_.push_back(link); }

 private:
  Meeting(Hub& hub, tavor::Fd socket, const std::optional<tavor::Address>& listener);

  void readable() noexcept;
  void conclude(Hello hello);
  void give_up(tavor::Outcome outcome) noexcept;

  Hub& hub_;
  std::optional<tavor::Address> listener_;  // Only on the side that dialled.
  uint32_t most_bulk_;
  tavor::List<Link, Meeting> waiting_;
  tavor::Fd socket_;
  std::optional<tavor::Watch> watch_;
  tavor::Timer patience_;
};

}  // namespace shm
