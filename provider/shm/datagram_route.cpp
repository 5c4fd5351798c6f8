// Both directions of a channel's datagrams.
#include "provider/shm/datagram_route.hpp"

#include "provider/datagram/soft_endpoint.hpp"
#include "provider/shm/device.hpp"

namespace shm {

using datagram::Sent;

static_assert(datagram::kMtu <= rules_of(Place::kArea).longest, "a datagram is never split");

std::unique_ptr<datagram::Route> Link::route_to(const base::Address& /*host*/,
                                                const datagram::Name& peer) {
  return std::make_unique<DatagramRoute>(channel_->outlet(), peer);
}

const std::shared_ptr<Outlet>& Channel::outlet() {
  if (!outlet_) outlet_ = std::make_shared<Outlet>(Outlet{.channel = this});
  return outlet_;
}

[[gnu::flatten]] Sent DatagramRoute::send(const tavor::QueuePair& from,
                                          const tavor::Entry& request) noexcept {
  Channel* channel = outlet_->channel;
  if (!channel || channel->is_lost()) [[unlikely]]
    return Sent::kGone;
  const Space space = channel->payloads().reserve(Kind::kSend, request.length);  // Laid out alike.
  if (!space) [[unlikely]]
    return outlet_->patience.found_none();

  // A short one is gathered first: a polling reader would take the slot's line away meanwhile.
  std::array<std::byte, sizeof(Slot::body)> gathered;
  const bool is_short = is_inline(Kind::kDatagram, request.length);
  if (!from.gather(request, 0, is_short ? gathered.data() : space.data, request.length))
      [[unlikely]] {
    return Sent::kBadMemory;
  }
  channel->ring().write(Kind::kDatagram, request.has(tavor::Entry::kSolicited) ? kSolicited : 0,
                        peer_.number, request.length, std::bit_cast<Ack>(peer_.key),
                        [&](std::byte* body) {
                          if (is_short) {
                            memory::copy_short(body, gathered.data(), request.length);
                          } else {
                            std::memcpy(body, &space.location, sizeof space.location);
                          }
                        });
  channel->notify();
  return outlet_->patience.found_room();
}

Link::Taken Channel::take_datagram(const Record& record, uint32_t number, bool may_drop) noexcept {
  const datagram::Arrival arrival{number, std::bit_cast<uint64_t>(in_.ack()),
                                  record.has(kSolicited), record.payload};
  datagram::SoftEndpoint* endpoint = device_.transport().switchboard().addressee(arrival);
  if (!endpoint) [[unlikely]]
    return Link::Taken::kHeld;
  const bool received = endpoint->has_receive();
  if (!received && !may_drop) return Link::Taken::kNotYet;
  endpoint->deliver(arrival);
  return received ? Link::Taken::kDone : Link::Taken::kHeld;
}

}  // namespace shm
