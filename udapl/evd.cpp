#include "udapl/evd.hpp"

#include "base/log.hpp"
#include "base/scope_exit.hpp"
#include "udapl/cno.hpp"
#include "udapl/limits.hpp"
#include "udapl/timeout.hpp"

namespace udapl {
namespace {

// Connection requests keep an EVD full for as long as callers wait. They have room of their own, so
// that they crowd no other event out.
uint32_t ring_length(DAT_EVD_FLAGS flags, DAT_COUNT length) noexcept {
  if (flags & DAT_EVD_CR_FLAG) return 2 * length;
  return flags & ~(DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG) ? length : 0;
}

bool is_request(DAT_EVENT_NUMBER number) noexcept {
  if (number == DAT_CONNECTION_REQUEST_EVENT) return true;
  return number == abi::request_event(provider::Service::kDatagram);
}

// A count alone must not hold the last completions back for ever, and a time alone has no count.
tavor::Moderation moderation_of(const provider::Settings& settings) noexcept {
  constexpr uint32_t kDefaultMicroseconds = 1000;
  if (settings.cq_count == 0 && settings.cq_usec == 0) return {};
  return {
      settings.cq_count > 0 ? settings.cq_count : UINT32_MAX,
      std::chrono::microseconds(settings.cq_usec > 0 ? settings.cq_usec : kDefaultMicroseconds)};
}

}  // namespace

Evd::Evd(Ia& ia, DAT_COUNT length, DAT_EVD_FLAGS flags)
    : Object(ia),
      events_(ring_length(flags, length)),
      record_(ia.sheet()),
      cq_(*this, *record_, lane().timers(), length, moderation_of(transport().settings())),
      flags_(flags) {
  record_->flags = flags;
}

Evd::~Evd() {
  release_waiter(error(DAT_ABORT));
  if (Cno* cno = cno_) {
    set_cno(nullptr);
    cno->evd_freed();
  }
}

DAT_EVD_PARAM Evd::query() noexcept {
  const unsigned configuration = streams(Notify::kSender) > 0   ? DAT_EVD_STATE_CONFIG_SOLICITED
                                 : streams(Notify::kPoster) > 0 ? DAT_EVD_STATE_CONFIG_NOTIFY
                                                                : DAT_EVD_STATE_CONFIG_THRESHOLD;
  const unsigned state = configuration |
                         (enabled_ ? DAT_EVD_STATE_ENABLED : DAT_EVD_STATE_DISABLED) |
                         (waitable_ ? DAT_EVD_STATE_WAITABLE : DAT_EVD_STATE_UNWAITABLE);
  return {ia().program_handle(), static_cast<DAT_COUNT>(length()),
          static_cast<DAT_EVD_STATE>(state), handle_of(cno_), flags_};
}

DAT_RETURN Evd::resize(DAT_COUNT length) {
  if (length <= 0 || length > kMaxEvdLength) return bad_argument(2);
  if (static_cast<uint32_t>(length) < std::max(size(), waiter_ ? waiter_->threshold : 0)) {
    return error(DAT_INVALID_STATE);
  }
  events_.resize(ring_length(flags_, length));
  cq_.resize(length);
  return DAT_SUCCESS;
}

void Evd::post(DAT_EVENT_NUMBER number, const DAT_EVENT_DATA& data,
               const abi::Extension& extension) noexcept {
  if (size() == 0) overflow_reported_ = false;
  if (size() - requests_ >= length() && !std::exchange(overflow_reported_, true)) overflowed();
  if (events_.size() - requests_ >= length()) {
    ++record_->lost;
    return;
  }
  requests_ += is_request(number);
  events_.push({data, number, cq_.pushed(), extension});
  ++record_->others;
  cq_.note_depth();
  notified();
}

void Evd::take_from_ring(DAT_EVENT& event) noexcept {
  event.evd_handle = handle();
  event.event_number = events_.front().number;
  event.event_data = events_.front().data;
  abi::complete(event, events_.front().extension);
  requests_ -= is_request(event.event_number);
  events_.pop();
  --record_->others;
  ++record_->others_taken;
}

void Evd::overflowed() noexcept {
  base::log(base::Log::kError, "an EVD of length %u has overflowed", length());
  ++record_->overflows;
  record_->overflowed_at = base::coarse_now();
  ia().post_async(lane(), DAT_ASYNC_ERROR_EVD_OVERFLOW, handle(), DAT_EVD_OVERFLOW_ERROR);
}

void Evd::notified() noexcept {
  if (waiter_ && size() >= waiter_->threshold) return waiter_->wake();
  if (triggers_cno()) cno_->trigger(*this);
  rearm();
}

void Evd::rearm() noexcept {
  record_->has_waiter = has_waiter();
  waiter_ || triggers_cno() ? cq_.arm() : cq_.disarm();
  // A wait on the CNO would look for events that came earlier. A descriptor must be told.
  if (abi::kCnoMayHaveFd && triggers_cno() && size() > 0) cno_->set_readable(true);
}

DAT_RETURN Evd::wait(DAT_TIMEOUT timeout, uint32_t threshold, int cancel_state, DAT_EVENT& event,
                     DAT_COUNT& more) {
  if (threshold == 0 || threshold > length()) return bad_argument(3);
  if (waiter_) return error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER);
  if (!waitable_) return error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_UNWAITABLE);
  if (threshold > 1 && streams(Notify::kPoster) > 0) {
    return error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_CONFIG_NOTIFY);
  }
  if (threshold > 1 && streams(Notify::kSender) > 0) {
    return error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_CONFIG_SOLICITED);
  }

  ++record_->waits;
  if (lane().poll_is_due()) lane().poll();
  if (size() < threshold) {
    if (const DAT_RETURN released = block(timeout, threshold, cancel_state)) return released;
  }
  const bool enough = size() >= threshold;
  if (enough) take(event);
  record_->fruitful_waits += enough;
  more = static_cast<DAT_COUNT>(size());
  return enough ? DAT_SUCCESS : error(DAT_TIMEOUT_EXPIRED);
}

// After a failure this EVD may be gone.
DAT_RETURN Evd::block(DAT_TIMEOUT timeout, uint32_t threshold, int cancel_state) {
  if (timeout == 0) {
    lane().poll();
    return DAT_SUCCESS;
  }
  if (ia().closing()) return error(DAT_ABORT);
  Blocked blocked(cancel_state, threshold);
  blocked.awaits_set_up =
      !takes(DAT_EVD_DTO_FLAG) && (takes(DAT_EVD_CR_FLAG) || takes(DAT_EVD_CONNECTION_FLAG));
  waiter_ = &blocked;
  ++record_->blocked_waits;
  record_->has_waiter = true;
  cq_.arm();
  const base::ScopeExit leave([&] {
    if (blocked.released_with != DAT_SUCCESS) return;
    waiter_ = nullptr;
    rearm();
  });
  lane().wait(blocked, to_duration(timeout));
  return blocked.released_with;
}

void Evd::release_waiter(DAT_RETURN result) noexcept {
  if (!waiter_) return;
  waiter_->released_with = result;
  std::exchange(waiter_, nullptr)->wake();
  rearm();
}

void Evd::set_waitable(bool waitable) noexcept {
  waitable_ = waitable;
  if (!waitable) release_waiter(error(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_UNWAITABLE));
}

// One that no endpoint can use stays in the home lane, as the async EVD must.
bool Evd::can_move() const noexcept {
  return !waiter_ && (takes(DAT_EVD_DTO_FLAG) || takes(DAT_EVD_CONNECTION_FLAG));
}

void Evd::set_cno(Cno* cno) noexcept {
  base::ListHook<Cno>::unlink();
  cno_ = cno;
  if (cno_) cno_->attach(*this);
  rearm();
}

void Evd::set_enabled(bool enabled) noexcept {
  enabled_ = enabled;
  rearm();
}

}  // namespace udapl
