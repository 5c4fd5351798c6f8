// The posts.
#include "udapl/calls/calls.hpp"
#include "udapl/calls/fast_call.hpp"
#include "udapl/ep_post.hpp"

namespace udapl {
namespace {

using tavor::Opcode;

using progress::Lane;
using Cookie = DAT_DTO_COOKIE;
using Flags = DAT_COMPLETION_FLAGS;
using Local = DAT_LMR_TRIPLET*;
using Remote = const DAT_RMR_TRIPLET*;

bool is_one(DAT_COUNT count, Local local) noexcept { return count == 1 && local; }
bool is_plain_request(Flags flags) noexcept { return (flags & ~DAT_COMPLETION_SUPPRESS_FLAG) == 0; }

struct Send {
  static bool looks_usual(DAT_COUNT count, Local local, Cookie, Flags flags) noexcept {
    return is_one(count, local) && is_plain_request(flags);
  }
  static bool usual(Ep& ep, Lane&, DAT_COUNT, Local local, Cookie cookie, Flags flags) noexcept {
    return ep.post_at_once<Opcode::kSend>(*local, cookie, nullptr, flags != 0);
  }
  static DAT_RETURN any(Ep& ep, DAT_COUNT count, Local local, Cookie cookie, Flags flags) noexcept {
    const LaneGuard guard(ep, std::adopt_lock);
    return ep.post_transfer<Opcode::kSend>({count, local}, cookie, nullptr, flags);
  }
};

template <Opcode kOpcode>
struct Rdma {
  static bool looks_usual(DAT_COUNT count, Local local, Cookie, Remote remote,
                          Flags flags) noexcept {
    return is_one(count, local) && remote && is_plain_request(flags);
  }
  static bool usual(Ep& ep, Lane&, DAT_COUNT, Local local, Cookie cookie, Remote remote,
                    Flags flags) noexcept {
    return kOpcode == Opcode::kWrite &&
           ep.post_at_once<Opcode::kWrite>(*local, cookie, remote, flags != 0);
  }
  static DAT_RETURN any(Ep& ep, DAT_COUNT count, Local local, Cookie cookie, Remote remote,
                        Flags flags) noexcept {
    const LaneGuard guard(ep, std::adopt_lock);
    return ep.post_transfer<kOpcode>({count, local}, cookie, remote, flags);
  }
};

struct Receive {
  static bool looks_usual(DAT_COUNT count, Local local, Cookie, Flags flags) noexcept {
    return local && ((count - 1) | flags) == 0;
  }
  static bool usual(Ep& ep, Lane&, DAT_COUNT, Local local, Cookie cookie, Flags) noexcept {
    return ep.post_usual_receive(*local, cookie);
  }
  static DAT_RETURN any(Ep& ep, DAT_COUNT count, Local local, Cookie cookie, Flags flags) noexcept {
    const LaneGuard guard(ep, std::adopt_lock);
    return ep.post_receive({count, local}, cookie, flags);
  }
};

struct SharedReceive {
  static bool looks_usual(DAT_COUNT count, Local local, Cookie) noexcept {
    return is_one(count, local);
  }
  static bool usual(Srq& srq, Lane&, DAT_COUNT, Local local, Cookie cookie) noexcept {
    return srq.post_usual(*local, cookie);
  }
  static DAT_RETURN any(Srq& srq, DAT_COUNT count, Local local, Cookie cookie) noexcept {
    const LaneGuard guard(srq, std::adopt_lock);
    return srq.post({count, local}, cookie);
  }
};

}  // namespace

void add_transfer_calls(DAT_PROVIDER& table) noexcept {
  table.ep_post_send_func = FastCall<Ep, Send>::enter;
  table.ep_post_rdma_write_func = FastCall<Ep, Rdma<Opcode::kWrite>>::enter;
  table.ep_post_rdma_read_func = FastCall<Ep, Rdma<Opcode::kRead>>::enter;
  table.ep_post_recv_func = FastCall<Ep, Receive>::enter;
  table.srq_post_recv_func = FastCall<Srq, SharedReceive>::enter;
}

}  // namespace udapl
