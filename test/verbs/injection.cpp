#include "test/verbs/injection.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>

namespace {

std::atomic<ibv_event_type> port_error{IBV_EVENT_PORT_ERR};
std::atomic<ibv_context*> latest_context;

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

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  static auto* const create = original<decltype(ibv_create_qp)>("ibv_create_qp");
  latest_context = pd->context;
  return create(pd, qp_init_attr);
}

namespace test {

void report_port_error_as(ibv_event_type type) { port_error = type; }

void refuse_requests() {
  latest_context.load()->ops.post_send = [](ibv_qp*, ibv_send_wr* request, ibv_send_wr** refused) {
    *refused = request;
    return EINVAL;
  };
}

}  // namespace test
