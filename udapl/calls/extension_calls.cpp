// dat_extension_op: OpenFabrics' InfiniBand extension. A bad argument has its place in the macro.
#include <dat/udapl.h>
#include <dat2/dat_ib_extensions.h>

#include "base/log.hpp"
#include "dat/dat2/open_query.hpp"
#include "provider/memory/atomic.hpp"
#include "udapl/calls/counter_calls.hpp"
#include "udapl/calls/datagram_calls.hpp"
#include "udapl/calls/patterns.hpp"
#include "udapl/ep_post.hpp"

namespace udapl {
namespace {

using tavor::Opcode;

DAT_RETURN lacking(const char* what) noexcept {
  base::log(base::Log::kError, "this adapter, or this endpoint's peer, has no %s", what);
  return error(DAT_MODEL_NOT_SUPPORTED);
}

DAT_RETURN post_atomic(DAT_EP_HANDLE handle, Opcode opcode, va_list arguments) noexcept {
  const int swaps = opcode == Opcode::kCompareSwap;
  const uint64_t compare = swaps ? va_arg(arguments, DAT_UINT64) : 0;
  const uint64_t value = va_arg(arguments, DAT_UINT64);
  const auto* local = va_arg(arguments, DAT_LMR_TRIPLET*);
  const auto cookie = va_arg(arguments, DAT_DTO_COOKIE);
  const auto* remote = va_arg(arguments, DAT_RMR_TRIPLET*);
  const auto flags = static_cast<DAT_COMPLETION_FLAGS>(va_arg(arguments, int));
  return locked<Ep>(handle, [&](Ep& ep) {
    if (!ep.ia().can().atomics || !ep.peer_has_extensions()) return lacking("atomics");
    if (!remote) return bad_argument(5 + swaps);
    if (remote->segment_length < memory::kAtomicSize) return error(DAT_LENGTH_ERROR);
    const DAT_RMR_TRIPLET word{remote->virtual_address, memory::kAtomicSize, remote->rmr_context};
    const auto amend = [&](tavor::Entry& entry) {
      entry.opcode = opcode;
      entry.segment_array()->length = memory::kAtomicSize;
      entry.operands() = {value, compare};
    };
    return renumbered(ep.post_transfer<Opcode::kRead>({1, local}, cookie, &word, flags, amend),
                      {{2, 3 + swaps}, {3, 3 + swaps}, {6, 6 + swaps}});
  });
}

DAT_RETURN post_write_with_immediate(DAT_EP_HANDLE handle, va_list arguments) noexcept {
  const auto count = va_arg(arguments, DAT_COUNT);
  const auto* local = va_arg(arguments, DAT_LMR_TRIPLET*);
  const auto cookie = va_arg(arguments, DAT_DTO_COOKIE);
  const auto* remote = va_arg(arguments, DAT_RMR_TRIPLET*);
  const auto immediate = va_arg(arguments, DAT_UINT32);
  const auto flags = static_cast<DAT_COMPLETION_FLAGS>(va_arg(arguments, int));
  const DAT_RMR_TRIPLET nowhere{};
  if (count == 0 && !remote) remote = &nowhere;
  return locked<Ep>(handle, [&](Ep& ep) {
    if (!ep.ia().can().immediate_data || !ep.peer_has_extensions())
      return lacking("immediate data");
    const auto amend = [&](tavor::Entry& entry) {
      entry.opcode = Opcode::kWriteImmediate;
      entry.operands() = {immediate};
    };
    return renumbered(
        ep.post_transfer<Opcode::kWrite>({count, local}, cookie, remote, flags, amend), {{6, 7}});
  });
}

DAT_RETURN extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments) noexcept {
  const DAT_PROVIDER& table = provider_table();
  if (operation == DAT_IB_OPEN_QUERY_OP) {  // The handle is the adapter's name.
    const auto open = [&](DAT_IA_HANDLE* ia) {
      DAT_EVD_HANDLE async_evd = DAT_EVD_ASYNC_EXISTS;
      return table.ia_open_func(static_cast<DAT_NAME_PTR>(handle), 0, &async_evd, ia);
    };
    return dat::open_query(arguments, open, table.ia_close_func);
  }
  if (kind_of(handle) >= kHandleKinds) return bad_handle(DAT_INVALID_HANDLE1);
  switch (operation) {
    case DAT_IB_FETCH_AND_ADD_OP: return post_atomic(handle, Opcode::kFetchAdd, arguments);
    case DAT_IB_CMP_AND_SWAP_OP: return post_atomic(handle, Opcode::kCompareSwap, arguments);
    case DAT_IB_RDMA_WRITE_IMMED_OP: return post_write_with_immediate(handle, arguments);
    case DAT_IB_UD_SEND_OP: return post_send_ud(handle, arguments);
    case DAT_IB_UD_AH_FREE_OP: return ud_ah_free(handle, arguments);
    case DAT_IB_UD_CM_FREE_OP: return ud_cm_free(handle, arguments);
    case DAT_IB_QUERY_COUNTERS_OP: return query_counters(handle, arguments);
    case DAT_IB_PRINT_COUNTERS_OP: return print_counters(handle, arguments);
    case DAT_IB_START_COUNTERS_OP:
    case DAT_IB_STOP_COUNTERS_OP: return switch_counters(handle, arguments);
    case UDAPL_QUERY_COUNTER_OP: return query_named_counter(handle, arguments);
    case DAT_IB_CLOSE_QUERY_OP: return table.ia_close_func(handle, DAT_CLOSE_ABRUPT_FLAG);
    default: return DAT_NOT_IMPLEMENTED;  // Without the class bit, as OpenFabrics returns it.
  }
}

}  // namespace

void add_extension_calls(DAT_PROVIDER& table) noexcept {
  table.handle_extendedop_func = extension_op;
}

}  // namespace udapl
