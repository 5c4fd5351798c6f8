// What an endpoint does only if it is one for datagrams. DAT 2.0 only.
#include "udapl/address_book.hpp"
#include "udapl/ep_post.hpp"

namespace udapl {

// The endpoint can be modified until its first exchange, so its book is made only then. From then
// on it is `pending` for good.
template <class Begin>
void Ep::exchange_addresses(DAT_EP_STATE pending, Begin begin) {
  if (address_book_) return begin(*address_book_);
  auto book = std::make_shared<AddressBook>(queue_pair_, handle(), *connect_evd_.get());
  begin(*book);
  address_book_ = std::move(book);
  set_state(pending);
}

DAT_RETURN Ep::ask_for_address(const Destination& destination, provider::Bytes private_data) {
  exchange_addresses(DAT_EP_STATE_ACTIVE_CONNECTION_PENDING,
                     [&](AddressBook& book) { book.connect(destination, private_data); });
  return DAT_SUCCESS;
}

void Ep::give_address(provider::ConnectRequest& request, provider::Bytes private_data) {
  exchange_addresses(DAT_EP_STATE_COMPLETION_PENDING,
                     [&](AddressBook& book) { book.accept(request, private_data); });
}

[[gnu::flatten]] DAT_RETURN Ep::post_datagram(Iov iov, uint64_t address, DAT_DTO_COOKIE cookie,
                                              DAT_COMPLETION_FLAGS flags) noexcept {
  tavor::Entry* entry = nullptr;
  if (const DAT_RETURN problem = begin_request<false>(flags, 6, entry)) [[unlikely]]
    return problem;
  uint64_t length = 0;
  if (const DAT_RETURN problem = take_segments(iov, attributes_.max_request_iov, queue_pair_.keys(),
                                               domain_id_, memory::kLocalRead, *entry, length))
      [[unlikely]] {
    return problem;
  }
  if (length > ia().can().mtu) [[unlikely]]
    return bad_argument(3);
  lane().note_post();
  entry->opcode = tavor::Opcode::kSend;
  entry->flags |= tavor::Entry::kDatagram;
  entry->length = static_cast<uint32_t>(length);
  entry->remote_address = address;
  post_request(*entry, {cookie.as_64, handle()});
  return DAT_SUCCESS;
}

}  // namespace udapl
