#include "provider/iwarp/device.hpp"

#include "provider/iwarp/connection.hpp"
#include "provider/iwarp/dialer.hpp"
#include "provider/iwarp/listener.hpp"

namespace iwarp {
namespace {

class Device final : public tavor::Device {
 public:
  explicit Device(tavor::Transport& transport) noexcept : hub_(transport) {}

  tavor::Capabilities capabilities() const noexcept override { return {.name = "iwarp"}; }

  std::unique_ptr<tavor::Listener> listen(uint16_t port, tavor::Acceptor& acceptor) override {
    return iwarp::listen(hub_, port, acceptor);
  }

  bool connect(tavor::QueuePair& queue_pair, const tavor::Address& remote,
               Bytes private_data) override {
    dial(hub_, queue_pair, remote, private_data);
    return true;
  }

  bool progress() noexcept override { return hub_.progress(); }
  bool arm() noexcept override { return hub_.arm(); }
  void disarm() noexcept override {}

 private:
  Hub hub_;
};

}  // namespace

std::unique_ptr<tavor::Device> make_device(tavor::Transport& transport) {
  return std::make_unique<Device>(transport);
}

}  // namespace iwarp
