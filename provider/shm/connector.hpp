// The active side of a connect, until it is answered.
#pragma once

#include "provider/shm/handshake.hpp"
#include "provider/shm/notice.hpp"

namespace shm {

/// A name for the active end of a link. Nothing is bound to it.
constexpr uint16_t port_for(uint64_t token) { return 32768 + token % 32768; }

/// Owns itself, and makes way for a Link if the peer accepts.
class Connector final : public provider::Link,
                        public Dialler::Client,
                        public base::ListHook<Channel> {
 public:
  Connector(Device& device, tavor::QueuePair& queue_pair, uint64_t token,
            const base::Address& remote, provider::Bytes private_data);

  void doorbell(tavor::Entry& /*posted*/) noexcept override {}
  void receives_ready() noexcept override {}
  void finish() noexcept override {}
  void abort(provider::Outcome outcome) noexcept override;

  void channel_ready(Channel& channel) noexcept override;
  void no_channel(provider::Outcome outcome) noexcept override;

  /// Destroys it, and gives its queue pair to the caller.
  tavor::QueuePair& release() noexcept;
  void rejected(provider::Outcome outcome, provider::Bytes private_data) noexcept;
  void end(provider::Outcome outcome) noexcept;

 private:
  ~Connector();

  Device& device_;
  tavor::QueuePair& queue_pair_;
  const uint64_t token_;
  const base::Address remote_;
  Channel* channel_ = nullptr;  // To the listener's lane.
  Notices request_;
  Notices cancel_;
};

}  // namespace shm
