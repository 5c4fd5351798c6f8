#include "dapltest/evd.hpp"

namespace dapltest {

bool dequeue(DAT_EVD_HANDLE evd, DAT_EVENT& event) {
  const DAT_RETURN result = dat_evd_dequeue(evd, &event);
  if (has_type(result, DAT_QUEUE_EMPTY)) return false;
  check(result, "dat_evd_dequeue");
  return true;
}

void sleep_on_cno(DAT_CNO_HANDLE cno) {
  DAT_EVD_HANDLE triggered = DAT_HANDLE_NULL;
  const DAT_RETURN result = dat_cno_wait(cno, Patience::kSlice, &triggered);
  if (has_type(result, DAT_QUEUE_EMPTY) || has_type(result, DAT_INTERRUPTED_CALL)) return;
  check(result, "dat_cno_wait");
}

Evd::Evd(const Context& context, DAT_COUNT length, DAT_EVD_FLAGS flags)
    : patience_(context.patience),
      mode_(context.mode),
      cno_(mode_ == WaitMode::kCno ? context.adapter.make_cno() : CnoHandle()),
      evd_(context.adapter.make_evd(length, flags, cno_)) {}

DAT_EVENT Evd::next(const char* what) {
  DAT_EVENT event;
  patience_.until(what, [&] { return next_within_slice(event); });
  return event;
}

bool Evd::next_within_slice(DAT_EVENT& event) {
  if (mode_ == WaitMode::kPoll) return poll_briefly([&] { return dequeue(evd_, event); });
  if (mode_ == WaitMode::kCno) {
    sleep_on_cno(cno_);
    return dequeue(evd_, event);
  }
  DAT_COUNT more = 0;
  const DAT_RETURN result = dat_evd_wait(evd_, Patience::kSlice, 1, &event, &more);
  if (has_type(result, DAT_TIMEOUT_EXPIRED) || has_type(result, DAT_INTERRUPTED_CALL)) return false;
  check(result, "dat_evd_wait");
  return true;
}

}  // namespace dapltest
