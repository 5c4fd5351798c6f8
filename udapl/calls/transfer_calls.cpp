// The posts.
#include "udapl/calls/patterns.hpp"
#include "udapl/ep_post.hpp"

namespace udapl {
namespace {

using tavor::Opcode;

[[gnu::flatten]] DAT_RETURN ep_post_send(DAT_EP_HANDLE handle, DAT_COUNT count,
                                         DAT_LMR_TRIPLET* triplets, DAT_DTO_COOKIE cookie,
                                         DAT_COMPLETION_FLAGS flags) noexcept {
  return locked<Ep>(handle, [&](Ep& ep) {
    return ep.post_transfer<Opcode::kSend>({count, triplets}, cookie, nullptr, flags);
  });
}

template <Opcode kOpcode>
[[gnu::flatten]] DAT_RETURN ep_post_rdma(DAT_EP_HANDLE handle, DAT_COUNT count,
                                         DAT_LMR_TRIPLET* triplets, DAT_DTO_COOKIE cookie,
                                         const DAT_RMR_TRIPLET* remote,
                                         DAT_COMPLETION_FLAGS flags) noexcept {
  return locked<Ep>(handle, [&](Ep& ep) {
    return ep.post_transfer<kOpcode>({count, triplets}, cookie, remote, flags);
  });
}

[[gnu::flatten]] DAT_RETURN ep_post_recv(DAT_EP_HANDLE handle, DAT_COUNT count,
                                         DAT_LMR_TRIPLET* triplets, DAT_DTO_COOKIE cookie,
                                         DAT_COMPLETION_FLAGS flags) noexcept {
  return locked<Ep>(handle, [&](Ep& ep) {
    return ep.post_receive({count, triplets}, cookie, flags);
  });
}

[[gnu::flatten]] DAT_RETURN srq_post_recv(DAT_SRQ_HANDLE handle, DAT_COUNT count,
                                          DAT_LMR_TRIPLET* triplets,
                                          DAT_DTO_COOKIE cookie) noexcept {
  return locked<Srq>(handle, [&](Srq& srq) { return srq.post({count, triplets}, cookie); });
}

}  // namespace

void add_transfer_calls(DAT_PROVIDER& table) noexcept {
  table.ep_post_send_func = ep_post_send;
  table.ep_post_rdma_write_func = ep_post_rdma<Opcode::kWrite>;
  table.ep_post_rdma_read_func = ep_post_rdma<Opcode::kRead>;
  table.ep_post_recv_func = ep_post_recv;
  table.srq_post_recv_func = srq_post_recv;
}

}  // namespace udapl
