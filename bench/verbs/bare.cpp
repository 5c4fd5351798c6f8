// The cost of the same posts and polls on libibverbs alone. Usage: PROGRAM ADDRESS
#include <rdma/rdma_verbs.h>

#include <thread>

#include "bench/verbs/count.hpp"

namespace {

void must(bool holds, const char* what) {
  if (holds) return;
  std::perror(what);
  std::_Exit(EXIT_FAILURE);
}

rdma_cm_id* make_id(const char* address, int flags) {
  const rdma_addrinfo hints{.ai_flags = flags, .ai_port_space = RDMA_PS_TCP};
  rdma_addrinfo* found = nullptr;
  must(rdma_getaddrinfo(address, "7001", &hints, &found) == 0, address);
  ibv_qp_init_attr shape{.cap = {64, 64, 1, 1, count::kMessageSize}, .qp_type = IBV_QPT_RC};
  rdma_cm_id* id = nullptr;
  must(rdma_create_ep(&id, found, nullptr, &shape) == 0, "rdma_create_ep");
  return id;
}

class Stack {
 public:
  explicit Stack(const char* address) {
    rdma_cm_id* listener = make_id(address, RAI_PASSIVE);
    must(rdma_listen(listener, 1) == 0, "rdma_listen");
    sender_ = make_id(address, 0);
    std::thread connector([this] { must(rdma_connect(sender_, nullptr) == 0, "rdma_connect"); });
    must(rdma_get_request(listener, &receiver_) == 0, "rdma_get_request");
    must(rdma_accept(receiver_, nullptr) == 0, "rdma_accept");
    connector.join();
    region_ = rdma_reg_write(receiver_, memory_, sizeof memory_);
    must(region_ != nullptr, "ibv_reg_mr");
    segment_ = {reinterpret_cast<uintptr_t>(memory_), sizeof memory_, region_->lkey};
  }

  void receive() {
    ibv_recv_wr request{0, nullptr, &segment_, 1};
    ibv_recv_wr* refused;
    must(ibv_post_recv(receiver_->qp, &request, &refused) == 0, "ibv_post_recv");
  }
  void send() { post(IBV_WR_SEND); }
  void write() { post(IBV_WR_RDMA_WRITE); }
  bool poll_sender() { return poll(sender_->send_cq); }
  bool poll_receiver() { return poll(receiver_->recv_cq); }

 private:
  void post(ibv_wr_opcode opcode) {
    ibv_send_wr request;
    request.wr_id = request.imm_data = 0;
    request.next = nullptr;
    request.sg_list = &segment_;
    request.num_sge = 1;
    request.opcode = opcode;
    request.send_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE;
    if (opcode == IBV_WR_RDMA_WRITE) request.wr.rdma = {segment_.addr, region_->rkey};
    ibv_send_wr* refused;
    must(ibv_post_send(sender_->qp, &request, &refused) == 0, "ibv_post_send");
  }
  bool poll(ibv_cq* cq) {
    if (ibv_poll_cq(cq, 1, &completion_) != 1) return false;
    must(completion_.status == IBV_WC_SUCCESS, "a transfer");
    return true;
  }

  rdma_cm_id* sender_ = nullptr;
  rdma_cm_id* receiver_ = nullptr;
  char memory_[count::kMessageSize]{};
  ibv_mr* region_ = nullptr;
  ibv_sge segment_{};
  ibv_wc completion_{};
};

}  // namespace

int main(int argc, char** argv) {
  errno = EINVAL;
  must(argc == 2, "the one argument is the address of an RDMA device");
  Stack stack(argv[1]);
  return count::run(stack);
}
