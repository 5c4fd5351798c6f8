// The device of one open IA: what its links share, and the events that concern them all.
#pragma once

#include <functional>

#include "provider/verbs/link.hpp"

namespace verbs {

class Adapter final : public tavor::Device, private CmHandler {
 public:
  Adapter(tavor::Transport& transport, const tavor::Address& address);
  ~Adapter() override { tavor::delete_all(links_); }

  tavor::Capabilities capabilities() const noexcept override { return hardware_.capabilities(); }
  std::unique_ptr<tavor::Listener> listen(uint16_t port, tavor::Acceptor& acceptor) override;
  bool connect(tavor::QueuePair& queue_pair, const tavor::Address& remote,
               tavor::Bytes private_data) override;
  void add_region(tavor::Region& region) override { memory_.add(region); }
  void bind_failed(tavor::Key key) noexcept override;
  void revoke(tavor::Region& region) noexcept override;

  bool progress() noexcept override { return completions_.poll(); }
  bool arm() noexcept override { return completions_.arm(); }
  void disarm() noexcept override {}  // The verbs have no such call.

  tavor::Transport& transport() const noexcept { return transport_; }
  const tavor::Address& address() const noexcept { return address_; }
  const CmChannel& cm() const noexcept { return cm_; }
  const Hardware& hardware() const noexcept { return hardware_; }
  Memory& memory() noexcept { return memory_; }
  Completions& completions() noexcept { return completions_; }
  tavor::List<Link>& links() noexcept { return links_; }

  /// Takes the completions and asynchronous events that have come. No link ends.
  void catch_up() noexcept;
  /// Catches up until `done`, for something that the device does promptly and without the peer.
  /// Keeps the lock, and gives up after a while.
  bool await(const std::function<bool()>& done) noexcept;
  /// The same for a last-WQE event, which some drivers never raise.
  void await_last_receive(const std::function<bool()>& done) noexcept;

  uint32_t inline_to_try = kMaxInline;

 private:
  enum class LastWqe { kUntried, kRaised, kMissing };

  void handle(const CmEvent& event) noexcept override;
  void read_events() noexcept;
  void take(const ibv_async_event& event) noexcept;
  void fail(const char* why) noexcept;
  void report(const char* why) const noexcept;

  tavor::Transport& transport_;
  tavor::Address address_;
  CmChannel cm_;
  CmId anchor_;  // Finds the device, and hears of its removal.
  Hardware hardware_;
  Memory memory_{hardware_};
  Completions completions_;
  tavor::List<Link> links_;
  bool failed_ = false;
  LastWqe last_wqe_ = LastWqe::kUntried;
  tavor::Watch cm_watch_;
  std::optional<tavor::Watch> event_watch_;
};

}  // namespace verbs
