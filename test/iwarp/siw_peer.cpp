#include "test/iwarp/siw_peer.hpp"

#include <poll.h>

#include <cstring>

namespace test {
namespace {

void check(int result, const char* call) {
  if (result != 0) fail(std::string(call) + ": " + std::strerror(errno));
}

rdma_conn_param parameters(const std::string& private_data) {
  return {.private_data = private_data.data(),
          .private_data_len = static_cast<uint8_t>(private_data.size()),
          .responder_resources = 8,
          .initiator_depth = 8};
}

ibv_sge segment(const Region& region) {
  return {region.address(), static_cast<uint32_t>(region.size), region.lmr_context};
}

ibv_wc next_completion(ibv_cq* queue) {
  ibv_wc completion{};
  eventually([&] { return ibv_poll_cq(queue, 1, &completion) == 1; });
  return completion;
}

}  // namespace

SiwPeer::~SiwPeer() {
  if (id_ && id_->qp) rdma_destroy_qp(id_);
  for (ibv_mr* region : regions_) ibv_dereg_mr(region);
  if (id_) rdma_destroy_id(id_);
  if (listener_) rdma_destroy_id(listener_);
  if (channel_) rdma_destroy_event_channel(channel_);
}

std::string SiwPeer::expect_event(rdma_cm_event_type type) {
  pollfd ready{.fd = channel_->fd, .events = POLLIN};
  expect(poll(&ready, 1, static_cast<int>(deadline() / kMillisecond)) == 1, "siw has an event");
  rdma_cm_event* event = nullptr;
  check(rdma_get_cm_event(channel_, &event), "rdma_get_cm_event");
  const rdma_cm_event_type seen = event->event;
  const auto* data = static_cast<const char*>(event->param.conn.private_data);
  std::string private_data(data, data + event->param.conn.private_data_len);
  id_ = event->id;
  rdma_ack_cm_event(event);
  if (seen != type) fail(std::string("siw reports ") + rdma_event_str(seen));
  return private_data;
}

void SiwPeer::create_queue_pair() {
  ibv_qp_init_attr attributes{.cap = {16, 16, 1, 1}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
  check(rdma_create_qp(id_, nullptr, &attributes), "rdma_create_qp");
}

std::string SiwPeer::connect(Service service, const std::string& private_data) {
  constexpr int kTimeoutMs = 10000;
  service.address.sin6_port = htons(service.qualifier);
  check(rdma_create_id(channel_, &id_, nullptr, RDMA_PS_TCP), "rdma_create_id");
  check(rdma_resolve_addr(id_, nullptr, service.ia_address(), kTimeoutMs), "rdma_resolve_addr");
  expect_event(RDMA_CM_EVENT_ADDR_RESOLVED);
  check(rdma_resolve_route(id_, kTimeoutMs), "rdma_resolve_route");
  expect_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
  create_queue_pair();
  rdma_conn_param offer = parameters(private_data);
  check(rdma_connect(id_, &offer), "rdma_connect");
  return expect_event(RDMA_CM_EVENT_ESTABLISHED);
}

Service SiwPeer::listen(Service any_port) {
  any_port.address.sin6_port = htons(any_port.qualifier);
  check(rdma_create_id(channel_, &listener_, nullptr, RDMA_PS_TCP), "rdma_create_id");
  check(rdma_bind_addr(listener_, any_port.ia_address()), "rdma_bind_addr");
  check(rdma_listen(listener_, 1), "rdma_listen");
  any_port.qualifier = ntohs(rdma_get_src_port(listener_));
  return any_port;
}

std::string SiwPeer::next_request() { return expect_event(RDMA_CM_EVENT_CONNECT_REQUEST); }

void SiwPeer::accept(const std::string& private_data) {
  create_queue_pair();
  rdma_conn_param answer = parameters(private_data);
  check(rdma_accept(id_, &answer), "rdma_accept");
  expect_event(RDMA_CM_EVENT_ESTABLISHED);
}

void SiwPeer::reject() { check(rdma_reject(id_, nullptr, 0), "rdma_reject"); }

Region SiwPeer::region(std::size_t size) {
  std::uint8_t* data = memory_.emplace_back(size).data();
  ibv_mr* keys =
      ibv_reg_mr(id_->pd, data, size,
                 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
  expect(keys != nullptr, "siw registers memory");
  regions_.push_back(keys);
  return {.data = data, .size = size, .lmr_context = keys->lkey, .rmr_context = keys->rkey};
}

void SiwPeer::receive(const Region& into) {
  ibv_sge piece = segment(into);
  check(rdma_post_recvv(id_, nullptr, &piece, 1), "posting a receive");
}

std::size_t SiwPeer::received() {
  const ibv_wc completion = next_completion(id_->recv_cq);
  expect(completion.status == IBV_WC_SUCCESS, "siw receives a message");
  return completion.byte_len;
}

bool SiwPeer::request(ibv_wr_opcode opcode, const Region& local, const Region& remote) {
  ibv_sge piece = segment(local);
  ibv_send_wr work{.sg_list = &piece, .num_sge = local.size > 0, .opcode = opcode};
  work.wr.rdma = {remote.address(), remote.rmr_context};
  ibv_send_wr* refused = nullptr;
  check(rdma_seterrno(ibv_post_send(id_->qp, &work, &refused)), "ibv_post_send");
  return next_completion(id_->send_cq).status == IBV_WC_SUCCESS;
}

void SiwPeer::disconnect() { check(rdma_disconnect(id_), "rdma_disconnect"); }

void SiwPeer::expect_disconnect() { expect_event(RDMA_CM_EVENT_DISCONNECTED); }

}  // namespace test
