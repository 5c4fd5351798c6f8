// A server whose clients all share one SRQ and one EVD: how they come and go.
#ifndef EXAMPLES_SERVER_H
#define EXAMPLES_SERVER_H

#include "common.h"

enum { MAX_CLIENTS = 64 };

struct server {
  struct adapter adapter;
  DAT_SRQ_HANDLE srq;
  DAT_EVD_HANDLE evd;
  DAT_COUNT max_requests;  // The most sends and RDMA operations that are ever outstanding.
  int clients;
  unsigned long departed;
};

static inline struct server start_server(char* adapter_name, const char* port, DAT_COUNT receives,
                                         DAT_COUNT max_requests) {
  struct server server = {.adapter = open_adapter(adapter_name), .max_requests = max_requests};
  DAT_SRQ_ATTR srq = {
      .max_recv_dtos = receives, .max_recv_iov = 1, .low_watermark = DAT_SRQ_LW_DEFAULT};
  CHECK(dat_srq_create(server.adapter.ia, server.adapter.pz, &srq, &server.srq));
  // Each buffer is either receiving or replying. A client adds four events over its life.
  server.evd = create_evd(server.adapter, max_requests + 4 * MAX_CLIENTS,
                          DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG | DAT_EVD_DTO_FLAG);
  listen_on(server.adapter, port, server.evd);
  return server;
}

static inline void accept_client(struct server* server, DAT_CR_HANDLE request) {
  if (server->clients == MAX_CLIENTS) {
    CHECK(dat_cr_reject(request));
    return;
  }
  const DAT_EP_ATTR attributes = {
      .service_type = DAT_SERVICE_TYPE_RC,
      .max_message_size = 1 << 20,
      .max_rdma_size = 1 << 20,
      .max_request_dtos = server->max_requests + 1,  // One more for the marker below.
      .max_request_iov = 1,
      .max_rdma_read_out = 4,
      .max_recv_dtos = DAT_HW_DEFAULT,  // With an SRQ, these two are the high watermarks.
      .srq_soft_hw = DAT_HW_DEFAULT,
  };
  DAT_EP_HANDLE ep;
  CHECK(dat_ep_create_with_srq(server->adapter.ia, server->adapter.pz, server->evd, server->evd,
                               server->evd, server->srq, &attributes, &ep));
  CHECK(dat_cr_accept(request, ep, 0, NULL));
  ++server->clients;
}

// Deals with the events that are about connections. For any other, it returns the completion,
// whose cookie is never null.
static inline const DAT_DTO_COMPLETION_EVENT_DATA* filter_event(struct server* server,
                                                                const DAT_EVENT* event) {
  const DAT_EVENT_DATA* data = &event->event_data;
  switch (event->event_number) {
    case DAT_CONNECTION_REQUEST_EVENT:
      accept_client(server, data->cr_arrival_event_data.cr_handle);
      return NULL;
    case DAT_CONNECTION_EVENT_ESTABLISHED: return NULL;
    case DAT_DTO_COMPLETION_EVENT:
      if (data->dto_completion_event_data.user_cookie.as_ptr) {
        return &data->dto_completion_event_data;
      }
      CHECK(dat_ep_free(data->dto_completion_event_data.ep_handle));
      --server->clients;
      ++server->departed;
      return NULL;
    default:
      // The client is gone. Freeing its endpoint now could discard completions, and our buffers
      // with them. This empty send comes back flushed behind them all, and marks the moment.
      CHECK(dat_ep_post_send(data->connect_event_data.ep_handle, 0, NULL, cookie(NULL),
                             DAT_COMPLETION_DEFAULT_FLAG));
      return NULL;
  }
}

static inline DAT_SRQ_PARAM query_srq(const struct server* server) {
  DAT_SRQ_PARAM srq;
  CHECK(dat_srq_query(server->srq, DAT_SRQ_FIELD_ALL, &srq));
  return srq;
}

#endif
