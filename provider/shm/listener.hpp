// The passive side of a connect.
#pragma once

#include "provider/shm/link.hpp"

namespace shm {

/// Its socket only introduces adapters to each other; requests come through their channel.
class Listener final : public tavor::Listener, public tavor::ListHook<> {
 public:
  Listener(Hub& hub, uint16_t port, tavor::Acceptor& acceptor);

  uint16_t port() const noexcept override { return port_; }
  void deliver(Link& link, const tavor::Address& remote, tavor::Bytes private_data) noexcept;

 private:
  void accept_diallers() noexcept;

  Hub& hub_;
  tavor::Acceptor& acceptor_;
  uint16_t port_;
  tavor::Fd socket_;
  tavor::Watch watch_;
  tavor::Timer resume_;
};

class Request final : public tavor::ConnectRequest {
 public:
  Request(Link& link, const tavor::Address& remote, tavor::Bytes private_data);
  ~Request() override;

  tavor::Address remote() const noexcept override { return remote_; }
  tavor::Bytes private_data() const noexcept override { return private_data_; }
  void accept(tavor::QueuePair& queue_pair, tavor::Bytes private_data) override;
  void reject() noexcept override;

  void link_gone() noexcept { link_ = nullptr; }

 private:
  Link* link_;
  tavor::Address remote_;
  std::vector<std::byte> private_data_;
};

}  // namespace shm
