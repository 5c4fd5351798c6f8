// One exchange of addresses between two datagram endpoints. DAT 2.0 only.
#pragma once

#include "udapl/address_book.hpp"
#include "udapl/limits.hpp"

namespace udapl {

/// An ordinary connection that carries nothing but the two prefaces, and is closed as soon as it is
/// made. So it finds its peer, and the device to use, as any other does. It deletes itself.
class Exchange final : public base::ListHook<>,
                       private tavor::QueuePair::Owner,
                       private Caller::Owner {
 public:
  /// It takes the lane and the domain of `endpoint`.
  Exchange(AddressBook& book, const tavor::QueuePair& endpoint);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() = default;

  void connect(const Destination& destination, provider::Bytes private_data);
  void accept(provider::ConnectRequest& request, provider::Bytes private_data);

 private:
  enum class State : uint8_t { kCalling, kAccepting, kOver };

  void established(provider::Bytes private_data) noexcept override;
  void rejected(provider::Bytes private_data) noexcept override { keep(private_data); }
  void ended(provider::Outcome outcome) noexcept override;
  bool claimed_receive() noexcept override { return true; }
  void call_failed(DAT_EVENT_NUMBER event, const char* cause) noexcept override;
  void keep(provider::Bytes private_data) noexcept;
  void close_soon() noexcept;

  AddressBook& book_;
  State state_ = State::kCalling;
  base::Address peer_;
  PrivateDataRoom room_;
  provider::Bytes kept_;  // In `room_`: the request's private data, until a reject brings its own.
  stats::Endpoint record_{};  // Not on the sheet: this is no endpoint of the program's.
  tavor::QueuePair queue_pair_;
  Caller caller_{*this, queue_pair_};
  progress::Timer closer_;
};

}  // namespace udapl
