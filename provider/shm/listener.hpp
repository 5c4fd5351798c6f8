// The passive side of a connect.
#pragma once

#include <atomic>
#include <vector>

#include "provider/shm/handshake.hpp"
#include "provider/shm/notice.hpp"

namespace shm {

/// Its socket only introduces lanes to each other; requests come through their channel.
class Listener final : public provider::Listener, public base::ListHook<> {
 public:
  Listener(Device& device, uint16_t port, provider::Acceptor& acceptor);

  uint16_t port() const noexcept override { return port_; }
  provider::Acceptor& acceptor() const noexcept { return acceptor_; }

 private:
  provider::Acceptor& acceptor_;
  uint16_t port_;
  AnsweringSocket socket_;
};

/// It names the caller's lane, so that any of our lanes can accept it through a channel of its own.
class Request final : public provider::ConnectRequest, public base::ListHook<Channel> {
 public:
  Request(Channel& channel, const Setup& setup, provider::Bytes private_data);
  ~Request() override { answer(provider::Outcome::kRefused); }

  base::Address remote() const noexcept override { return remote_; }
  provider::Bytes private_data() const noexcept override { return private_data_; }
  std::string_view device_name() const noexcept override;
  std::optional<provider::LocalPeer> local_peer() override { return peer_; }
  bool withdrawn() noexcept override { return !channel_; }
  void accept(provider::Device& device, tavor::QueuePair& queue_pair,
              provider::Bytes private_data) override;
  void reject(provider::Bytes data) noexcept override {
    answer(provider::Outcome::kRejected, data);
  }
  void defer() noexcept override { answer(provider::Outcome::kBusy); }

  uint64_t token() const noexcept { return setup_.token; }
  /// Tells the caller that it is not accepted, unless it has had an answer.
  void answer(provider::Outcome outcome, provider::Bytes private_data = {}) noexcept;
  /// The caller has given up or gone.
  void withdraw() noexcept;

 private:
  std::atomic<Channel*> channel_;  // accept() only tests it.
  const LaneId caller_;
  const provider::LocalPeer peer_;
  const Setup setup_;
  const base::Address remote_;
  const std::vector<std::byte> private_data_;
  bool accepted_ = false;
  Notices rejection_;
};

}  // namespace shm
