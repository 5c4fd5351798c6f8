// One end of a connection, written once for our DAT 1.2 and, with -DDAT2, for OpenFabrics' DAT 2.0.
#pragma once

#ifdef DAT2
#include <dat2/udat.h>
#else
#include <dat/udat.h>
#endif

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace either_dat {

inline void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(EXIT_FAILURE);
}

inline void must(DAT_RETURN result, int line = __builtin_LINE()) {
  if (result == DAT_SUCCESS) return;
  std::fprintf(stderr, "the DAT call in line %d returned %#x\n", line, result);
  std::_Exit(EXIT_FAILURE);
}

/// Registered memory, as one program tells another of it.
struct Target {
  uint64_t address;
  uint64_t key;

  DAT_RMR_TRIPLET triplet(size_t offset, uint32_t length) const {
    DAT_RMR_TRIPLET made{};
    made.rmr_context = key;
#ifdef DAT2
    made.virtual_address = address + offset;
#else
    made.target_address = address + offset;
#endif
    made.segment_length = length;
    return made;
  }
};

class End {
 public:
  static constexpr DAT_COUNT kDepth = 64;
  static constexpr DAT_TIMEOUT kPatience = 60'000'000;

  explicit End(std::string adapter) {
    DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
    must(dat_ia_open(adapter.data(), 8, &async, &ia_));
    must(dat_pz_create(ia_, &pz_));
    must(dat_evd_create(ia_, 2 * kDepth, DAT_HANDLE_NULL, DAT_EVD_DTO_FLAG, &transfers));
    must(dat_evd_create(ia_, 8, DAT_HANDLE_NULL, DAT_EVD_CONNECTION_FLAG, &connection));
    must(dat_evd_create(ia_, 8, DAT_HANDLE_NULL, DAT_EVD_CR_FLAG, &requests_));
    DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
    must(dat_lmr_create(ia_, DAT_MEM_TYPE_VIRTUAL, {.for_va = memory.data()}, memory.size(), pz_,
                        DAT_MEM_PRIV_ALL_FLAG,
#ifdef DAT2
                        DAT_VA_TYPE_VA,
#endif
                        &lmr, &local_key_, &remote_key_, nullptr, nullptr));
    renew_endpoint();
  }

  void renew_endpoint() {
    DAT_EP_ATTR attributes{};
    attributes.max_message_size = attributes.max_rdma_size = memory.size();
    attributes.max_recv_dtos = attributes.max_request_dtos = kDepth;
    attributes.max_recv_iov = attributes.max_request_iov = 1;
    attributes.max_rdma_read_in = attributes.max_rdma_read_out = 4;
    if (ep) must(dat_ep_free(ep));
    must(dat_ep_create(ia_, pz_, transfers, transfers, connection, &attributes, &ep));
  }

  void listen(DAT_CONN_QUAL qualifier) const {
    DAT_PSP_HANDLE psp = DAT_HANDLE_NULL;
    must(dat_psp_create(ia_, qualifier, requests_, DAT_PSP_CONSUMER_FLAG, &psp));
  }
  DAT_CR_HANDLE next_request() const {
    return next(requests_).event_data.cr_arrival_event_data.cr_handle;
  }
  /// To a listener at our own address.
  void connect(DAT_CONN_QUAL qualifier, void* data = nullptr, DAT_COUNT size = 0) const {
    DAT_IA_ATTR attributes{};
    must(dat_ia_query(ia_, nullptr, DAT_IA_FIELD_ALL, &attributes, 0, nullptr));
    must(dat_ep_connect(ep, attributes.ia_address_ptr, qualifier, kPatience, size, data,
                        DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
  }
  static void reject(DAT_CR_HANDLE request) {
#ifdef DAT2
    must(dat_cr_reject(request, 0, nullptr));
#else
    must(dat_cr_reject(request));
#endif
  }

  static DAT_EVENT next(DAT_EVD_HANDLE evd) {
    DAT_EVENT event{};
    DAT_COUNT more = 0;
    must(dat_evd_wait(evd, kPatience, 1, &event, &more));
    return event;
  }
  DAT_CONNECTION_EVENT_DATA await(DAT_EVENT_NUMBER number) const {
    const DAT_EVENT event = next(connection);
    expect(event.event_number == number, "the connection event is the one expected");
    return event.event_data.connect_event_data;
  }

  Target target() const { return {reinterpret_cast<uintptr_t>(memory.data()), remote_key_}; }
  DAT_LMR_TRIPLET triplet(size_t offset, uint32_t length) const {
    DAT_LMR_TRIPLET made{};
    made.lmr_context = local_key_;
    made.virtual_address = target().address + offset;
    made.segment_length = length;
    return made;
  }

  DAT_EP_HANDLE ep = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE transfers = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE connection = DAT_HANDLE_NULL;
  std::array<uint8_t, 1 << 16> memory{};

 private:
  DAT_IA_HANDLE ia_ = DAT_HANDLE_NULL;
  DAT_PZ_HANDLE pz_ = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE requests_ = DAT_HANDLE_NULL;
  DAT_LMR_CONTEXT local_key_ = 0;
  DAT_RMR_CONTEXT remote_key_ = 0;
};

}  // namespace either_dat
