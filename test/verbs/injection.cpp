#include "test/verbs/injection.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

namespace {

std::atomic<ibv_event_type> port_error{IBV_EVENT_PORT_ERR};
std::atomic<ibv_context*> latest_context;
std::atomic<ibv_qp*> destroyed_qp;  // Of that context.
int most_objects;
uint64_t longest_region;

template <class Function>
Function* original(const char* name) {
  void* library = dlopen("libibverbs.so.1", RTLD_NOW);
  return reinterpret_cast<Function*>(dlvsym(library, name, "IBVERBS_1.1"));
}

}  // namespace

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  static auto* const get = original<decltype(ibv_get_async_event)>("ibv_get_async_event");
  const int result = get(context, event);
  if (result == 0 && event->event_type == IBV_EVENT_PORT_ERR) event->event_type = port_error;
  return result;
}

void ibv_ack_async_event(ibv_async_event* event) {
  static auto* const acknowledge = original<decltype(ibv_ack_async_event)>("ibv_ack_async_event");
  // A port's event has no object to acknowledge it to, whatever we have called it.
  if (event->event_type != port_error) acknowledge(event);
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  static auto* const query = original<decltype(ibv_query_device)>("ibv_query_device");
  const int result = query(context, device_attr);
  if (result == 0 && most_objects > 0) {
    device_attr->max_pd = device_attr->max_qp = device_attr->max_srq = most_objects;
    device_attr->max_mr = device_attr->max_mw = most_objects;
    device_attr->max_mr_size = longest_region;
  }
  return result;
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  static auto* const create = original<decltype(ibv_create_qp)>("ibv_create_qp");
  latest_context = pd->context;
  return create(pd, qp_init_attr);
}

int ibv_destroy_qp(ibv_qp* qp) {
  static auto* const destroy = original<decltype(ibv_destroy_qp)>("ibv_destroy_qp");
  if (qp->context == latest_context) destroyed_qp = qp;
  return destroy(qp);
}

namespace test {

void report_port_error_as(ibv_event_type type) { port_error = type; }

void refuse_requests() {
  latest_context.load()->ops.post_send = [](ibv_qp*, ibv_send_wr* request, ibv_send_wr** refused) {
    *refused = request;
    return EINVAL;
  };
}

void fail_completions(ibv_wc_status status) {
  static const ibv_wc_status failure = status;
  static auto* const poll = latest_context.load()->ops.poll_cq;
  latest_context.load()->ops.poll_cq = [](ibv_cq* cq, int most, ibv_wc* completions) {
    const int count = poll(cq, most, completions);
    for (int i = 0; i < count; ++i) completions[i].status = failure;
    return count;
  };
}

void delay_completions() {
  static const ibv_context_ops ops = latest_context.load()->ops;
  destroyed_qp = nullptr;
  latest_context.load()->ops.poll_cq = [](ibv_cq* cq, int most, ibv_wc* completions) {
    return destroyed_qp ? ops.poll_cq(cq, most, completions) : 0;
  };
  latest_context.load()->ops.post_recv = [](ibv_qp* qp, ibv_recv_wr* request, ibv_recv_wr** bad) {
    if (qp == destroyed_qp) std::abort();
    return ops.post_recv(qp, request, bad);
  };
}

void refuse_binds() {
  latest_context.load()->ops.bind_mw = [](ibv_qp*, ibv_mw*, ibv_mw_bind*) { return EINVAL; };
}

void shrink_limits(int objects, uint64_t region_length) {
  most_objects = objects;
  longest_region = region_length;
}

}  // namespace test
