#include "provider/verbs/listener.hpp"

#include "provider/verbs/adapter.hpp"

namespace verbs {
namespace {

constexpr int kBacklog = 1024;  // Requests that the progress thread has not yet read.

class Request final : public tavor::ConnectRequest {
 public:
  Request(Adapter& adapter, CmId id, const CmEvent& event) noexcept
      : adapter_(adapter),
        id_(std::move(id)),
        event_(event),
        remote_(*tavor::Address::from(*rdma_get_peer_addr(id_.get()))) {}

  tavor::Address remote() const noexcept override { return remote_; }
  tavor::Bytes private_data() const noexcept override {
    const size_t most = adapter_.capabilities().max_private_data;
    return event_.private_data().first(std::min(event_.private_data().size(), most));
  }

  void accept(tavor::QueuePair& queue_pair, tavor::Bytes private_data) override {
    auto link = std::make_unique<Link>(adapter_, queue_pair);
    link->accept(id_, event_.param, private_data);
    std::ignore = link.release();  // The adapter has it now.
  }
  void reject() noexcept override { reject_for_program(*id_); }

 private:
  Adapter& adapter_;
  CmId id_;
  CmEvent event_;
  tavor::Address remote_;
};

}  // namespace

Listener::Listener(Adapter& adapter, uint16_t port, tavor::Acceptor& acceptor)
    : adapter_(adapter),
      acceptor_(acceptor),
      id_(adapter.cm().bind(adapter.address().with_port(port), this)) {
  tavor::check(rdma_listen(id_.get(), kBacklog), "rdma_listen");
}

void Listener::handle(const CmEvent& event) noexcept {
  if (event.type != RDMA_CM_EVENT_CONNECT_REQUEST) return;
  CmId id(event.id);
  id->context = nullptr;
  if (auto* request = new (std::nothrow) Request(adapter_, std::move(id), event)) {
    acceptor_.requested(std::unique_ptr<Request>(request));
  }
}

}  // namespace verbs
