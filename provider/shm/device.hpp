// The shared-memory device: connections between processes of one user on one host.
// docs/architecture.md describes it.
#pragma once

#include <memory>
#include <unordered_map>

#include "provider/shm/channel.hpp"
#include "provider/shm/handshake.hpp"
#include "provider/shm/settings.hpp"
#include "provider/transport.hpp"

namespace shm {

class Connector;
class Listener;

/// One lane's channels, and the listeners and handshakes that lead to them.
class Device final : public provider::Device {
 public:
  static constexpr char kName[] = "shm";

  Device(provider::Transport& transport, const Settings& settings);
  ~Device() override;

  provider::Capabilities capabilities() const noexcept override {
    return {.name = kName, .path = stats::Path::kShm, .mtu = datagram::kMtu};
  }
  std::unique_ptr<provider::Listener> listen(uint16_t port, provider::Acceptor& acceptor) override;
  bool connect(tavor::QueuePair& queue_pair, const base::Address& remote,
               provider::Bytes private_data) override;
  void invalidated(memory::Key window) noexcept override;
  void revoke(memory::Region& region) noexcept override;
  bool progress() noexcept override;
  bool arm() noexcept override { return poller_.arm() && !untidy_; }
  void disarm() noexcept override { poller_.disarm(); }

  provider::Transport& transport() noexcept { return transport_; }
  progress::Lane& lane() noexcept { return transport_.lane(); }
  const Settings& settings() const noexcept { return settings_; }
  /// Leases are ended by barriers, so both sides need those.
  bool copies_directly() noexcept { return settings_.direct && poller_.barrier().works(); }
  LaneId id() const noexcept { return id_; }
  Poller& poller() noexcept { return poller_; }
  /// Made at the first call.
  Pool& pool();

  Channel& add_channel(base::Fd socket, Message peer, Side side);
  Channel* channel_to(LaneId lane) noexcept;
  Listener* listener_on(uint16_t port) noexcept;

  base::List<Listener>& listeners() noexcept { return listeners_; }
  base::List<Dialler>& diallers() noexcept { return diallers_; }
  base::List<Answerer>& answerers() noexcept { return answerers_; }
  base::List<Lender>& lenders() noexcept { return lenders_; }
  base::List<Link, Device>& links() noexcept { return links_; }
  /// By token. An answer can come through another channel than the request went.
  std::unordered_map<uint64_t, Connector*>& connectors() noexcept { return connectors_; }

  /// Destroys the link later, since it is usually the caller.
  void bury(Link& link) noexcept;
  /// Drops lost channels and buried links. Not from inside either.
  void tidy() noexcept;
  void tidy_soon() noexcept {
    untidy_ = true;
    dormant = false;
  }

  /// Why the latest dialler to give up has found no shared memory.
  stats::Detour detour = stats::Detour::kNone;

 private:
  bool untidy_ = false;
  Poller poller_;
  provider::Transport& transport_;
  const Settings settings_;
  const LaneId id_;
  uint64_t tokens_;
  std::optional<Pool> pool_;
  base::List<Lender> lenders_;
  std::vector<std::unique_ptr<Channel>> channels_;
  /// Where another lane of a listener's adapter reaches us, to accept.
  std::optional<AnsweringSocket> own_socket_;
  base::List<Listener> listeners_;
  base::List<Dialler> diallers_;
  base::List<Answerer> answerers_;
  base::List<Link, Device> links_;
  base::List<Link, Device> buried_;
  std::unordered_map<uint64_t, Connector*> connectors_;
};

}  // namespace shm
