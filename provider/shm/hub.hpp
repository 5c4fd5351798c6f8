// The device itself: one adapter's peers, links and listeners.
#pragma once

#include <memory>
#include <vector>

#include "provider/shm/listener.hpp"
#include "provider/shm/meeting.hpp"
#include "provider/shm/peer.hpp"

namespace shm {

class Hub final : public tavor::Device {
 public:
  explicit Hub(tavor::Transport& transport);
  ~Hub() override;

  tavor::Capabilities capabilities() const noexcept override { return {.name = "shm"}; }
  std::unique_ptr<tavor::Listener> listen(uint16_t port, tavor::Acceptor& acceptor) override;
  bool connect(tavor::QueuePair& queue_pair, const tavor::Address& remote,
               tavor::Bytes private_data) override;
  void revoke(tavor::Region& region) noexcept override;
  bool progress() noexcept override;
  bool arm() noexcept override;
  void disarm() noexcept override;

  tavor::Transport& transport() noexcept { return transport_; }
  tavor::Engine& engine() noexcept { return transport_.engine(); }
  uint64_t id() const noexcept { return id_; }
  BacklogPool& backlogs() noexcept { return backlogs_; }
  /// A name for the active end of a link. Nothing is bound to it.
  uint16_t next_port() noexcept { return 32768 + ports_given_++ % 32768; }
  uint32_t next_bulk_size() const noexcept;

  Listener* listener_on(uint16_t port) noexcept;
  Peer* peer_with_id(uint64_t adapter) noexcept;

  Peer& adopt(std::unique_ptr<Peer> peer);
  void adopt(Meeting& meeting) noexcept { meetings_.push_back(meeting); }
  void adopt(Link& link) noexcept { links_.push_back(link); }
  /// Destroys the link later, since it is usually the caller.
  void bury(Link& link) noexcept;

  /// Drops lost peers and buried links. Not from inside either.
  void tidy() noexcept;
  void tidy_soon() noexcept { untidy_ = true; }

 private:
  bool progress_cold_peer() noexcept;
  void make_hot(size_t index) noexcept;

  // The first few are polled in every round, and the rest in turn.
  std::vector<std::unique_ptr<Peer>> peers_;
  size_t next_cold_ = 0;
  size_t next_to_cool_ = 0;
  bool untidy_ = false;

  tavor::Transport& transport_;
  uint64_t id_;
  uint32_t ports_given_;
  tavor::List<Listener> listeners_;
  tavor::List<Meeting> meetings_;
  tavor::List<Link, Hub> links_;
  tavor::List<Link, Hub> buried_;
  BacklogPool backlogs_;
};

}  // namespace shm
