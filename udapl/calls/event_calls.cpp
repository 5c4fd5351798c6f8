// dat_evd_* and dat_cno_*.
#include "base/scope_exit.hpp"
#include "udapl/calls/fast_call.hpp"
#include "udapl/calls/patterns.hpp"
#include "udapl/cno.hpp"
#include "udapl/limits.hpp"

namespace udapl {
namespace {

/// Runs a blocking call with cancellation off, but for its sleeps: MVAPICH2 cancels a waiter
/// asynchronously, which could otherwise strike while it holds the lock. Such a cancellation can
/// unwind only through frames with nothing to clean up, which is why `body` is kept out of line.
template <class T, class Body>
DAT_RETURN blocking(DAT_HANDLE handle, Body body) {
  int cancel_type = 0;
  int cancel_state = 0;
  // glibc acts on a cancellation that is already under way by the type alone, even if it is off.
  pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancel_type);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  const DAT_RETURN result = [&]() __attribute__((noinline))->DAT_RETURN {
    T* object = T::from(handle);
    if (!object) return bad_handle(T::kInvalid);
    progress::Lane& lane = lock_lane_of(*object);
    const base::ScopeExit unlock([&] { lane.root().lock().unlock(); });
    return body(*object, cancel_state);
  }
  ();
  pthread_setcancelstate(cancel_state, nullptr);
  pthread_setcanceltype(cancel_type, nullptr);
  return result;
}

/// The CNO may be null.
void attach(Evd& evd, Cno* cno) {
  if (cno) evd.ia().join({&evd, cno});
  const LaneGuard guard(evd);
  evd.set_cno(cno);
}

DAT_RETURN evd_create(DAT_IA_HANDLE ia_handle, DAT_COUNT length, DAT_CNO_HANDLE cno_handle,
                      DAT_EVD_FLAGS flags, DAT_EVD_HANDLE* evd_handle) noexcept {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    Cno* cno = Cno::from(cno_handle, ia);
    if (length <= 0) return bad_argument(2);
    if (length > kMaxEvdLength) return error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEVD);
    if (cno_handle && !cno) return bad_handle(Cno::kInvalid);
    if (flags & ~(DAT_EVD_DEFAULT_FLAG | DAT_EVD_SOFTWARE_FLAG)) return bad_argument(4);
    if (!evd_handle) return bad_argument(5);
    auto evd = std::make_unique<Evd>(ia, length, flags);
    attach(*evd, cno);
    return created(evd.release(), evd_handle);
  });
}

DAT_RETURN evd_resize(DAT_EVD_HANDLE handle, DAT_COUNT length) noexcept {
  return with<Evd>(handle, [&](Evd& evd) { return evd.resize(length); });
}

DAT_RETURN evd_modify_cno(DAT_EVD_HANDLE handle, DAT_CNO_HANDLE cno_handle) noexcept {
  return arranging<Evd>(handle, [&](Evd& evd) -> DAT_RETURN {
    Cno* cno = Cno::from(cno_handle, evd.ia());
    if (cno_handle && !cno) return bad_handle(Cno::kInvalid);
    attach(evd, cno);
    return DAT_SUCCESS;
  });
}

template <void (Evd::*kSwitch)(bool) noexcept, bool kOn>
DAT_RETURN evd_switch(DAT_EVD_HANDLE handle) noexcept {
  return with<Evd>(handle, [](Evd& evd) -> DAT_RETURN {
    (evd.*kSwitch)(kOn);
    return DAT_SUCCESS;
  });
}

DAT_RETURN evd_post_se(DAT_EVD_HANDLE handle, const DAT_EVENT* event) noexcept {
  return with<Evd>(handle, [&](Evd& evd) -> DAT_RETURN {
    if (!evd.takes(DAT_EVD_SOFTWARE_FLAG)) return bad_argument(1);
    if (!event || event->event_number != DAT_SOFTWARE_EVENT) return bad_argument(2);
    if (evd.full()) return error(DAT_QUEUE_FULL);
    evd.post(DAT_SOFTWARE_EVENT, {.software_event_data = event->event_data.software_event_data});
    return DAT_SUCCESS;
  });
}

struct Dequeue {
  static bool looks_usual(DAT_EVENT* event) noexcept { return event; }
  static bool usual(Evd& evd, progress::Lane& lane, DAT_EVENT* event) noexcept {
    if (!evd.has_usual_completion() || evd.has_waiter() || !lane.note_dequeue_quickly()) {
      return false;
    }
    evd.take_usual_completion(*event);
    return true;
  }
  static DAT_RETURN any(Evd& evd, DAT_EVENT* event) noexcept {
    progress::Lane& lane = evd.lane();
    if (!event || evd.has_waiter()) [[unlikely]] {
      lane.lock().unlock();
      return event ? error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER) : bad_argument(2);
    }
    if (evd.empty() || lane.poll_is_due()) {
      lane.poll();
      if (evd.empty()) {
        ++evd.record().empty_dequeues;
        lane.unlock_and_rest();
        return abi::kQueueEmpty;
      }
    }
    evd.take(*event);
    lane.lock().unlock();
    return DAT_SUCCESS;
  }
};

DAT_RETURN evd_wait(DAT_EVD_HANDLE handle, DAT_TIMEOUT timeout, DAT_COUNT threshold,
                    DAT_EVENT* event, DAT_COUNT* more) {
  return blocking<Evd>(handle, [&](Evd& evd, int cancel_state) {
    if (!event) return bad_argument(4);
    if (!more) return bad_argument(5);
    return evd.wait(timeout, static_cast<uint32_t>(threshold), cancel_state, *event, *more);
  });
}

DAT_RETURN cno_create(DAT_IA_HANDLE ia_handle, DAT_OS_WAIT_PROXY_AGENT agent,
                      DAT_CNO_HANDLE* cno_handle) noexcept {
  return with<Ia>(ia_handle, [&](Ia& ia) {
    if (!Cno::accepts(agent)) return bad_argument(2);
    return cno_handle ? created(new Cno(ia, agent), cno_handle) : bad_argument(3);
  });
}

DAT_RETURN cno_modify_agent(DAT_CNO_HANDLE handle, DAT_OS_WAIT_PROXY_AGENT agent) noexcept {
  return arranging<Cno>(handle, [&](Cno& cno) -> DAT_RETURN {
    if (!Cno::accepts(agent)) return bad_argument(2);
    const LaneGuard guard(cno);
    if (cno.has_fd()) return error(DAT_INVALID_STATE);
    cno.set_agent(agent);
    return DAT_SUCCESS;
  });
}

DAT_RETURN cno_wait(DAT_CNO_HANDLE handle, DAT_TIMEOUT timeout, DAT_EVD_HANDLE* evd) {
  return blocking<Cno>(handle, [&](Cno& cno, int cancel_state) {
    return evd ? cno.wait(timeout, cancel_state, *evd) : bad_argument(3);
  });
}

}  // namespace

void add_event_calls(DAT_PROVIDER& table) noexcept {
  table.evd_create_func = evd_create;
  table.evd_query_func = query<Evd, DAT_EVD_FIELD_ALL>;
  table.evd_resize_func = evd_resize;
  table.evd_modify_cno_func = evd_modify_cno;
  table.evd_enable_func = evd_switch<&Evd::set_enabled, true>;
  table.evd_disable_func = evd_switch<&Evd::set_enabled, false>;
  table.evd_clear_unwaitable_func = evd_switch<&Evd::set_waitable, true>;
  table.evd_set_unwaitable_func = evd_switch<&Evd::set_waitable, false>;
  table.evd_post_se_func = evd_post_se;
  table.evd_dequeue_func = FastCall<Evd, Dequeue>::enter;
  table.evd_wait_func = evd_wait;
  table.evd_free_func = free_unless_used<Evd, DAT_INVALID_STATE_EVD_IN_USE>;
  table.cno_create_func = cno_create;
  table.cno_modify_agent_func = cno_modify_agent;
  table.cno_query_func = query<Cno, abi::kCnoFields>;
  table.cno_wait_func = cno_wait;
  table.cno_free_func = free_unless_used<Cno, DAT_INVALID_STATE_CNO_IN_USE>;
}

}  // namespace udapl
