#include "udapl/service_point.hpp"

#include "base/log.hpp"
#include "udapl/cr.hpp"

namespace udapl {
namespace {

/// More callers than this are told to try again, where their device can say so.
constexpr size_t kMostWaiting = 1 << 16;
/// An answer makes room at once. A dequeue or a resize can too, and is found by looking.
constexpr base::Duration kLookInterval = std::chrono::milliseconds(10);

}  // namespace

ServicePoint::ServicePoint(Child& object, Evd& evd, DAT_CONN_QUAL qualifier, bool makes_eps)
    : evd_(&evd),
      evd_handle_(evd.handle()),
      makes_eps_(makes_eps),
      object_(object),
      record_(object.ia().sheet()),
      timer_(object.lane().timers(), [this] { evd_ ? deliver_waiting() : free_port(); }),
      listeners_(object.transport().listen(port_of(qualifier), *this)),
      qualifier_(qualifier != 0 ? qualifier : listeners_.front()->port()) {
  record_->evd = evd.record().number;
  record_->qualifier = qualifier_;
}

ServicePoint::~ServicePoint() {
  for (Cr& cr : unanswered_) cr.forget_origin();
}

ServicePoint* ServicePoint::find(Ia& ia, DAT_CONN_QUAL qualifier) noexcept {
  ServicePoint* found = nullptr;
  const auto consider = [&](Child& child) {
    auto& point = dynamic_cast<ServicePoint&>(child);
    if (point.qualifier_ != qualifier) return;
    const LaneGuard guard(point.object_);
    if (point.evd_) found = &point;
  };
  for (const DAT_HANDLE_TYPE kind : abi::kServicePointTypes) ia.for_each(kind, consider);
  return found;
}

Evd& ServicePoint::ready_to_listen(Ia& ia, DAT_EVD_HANDLE evd_handle) {
  Evd* evd = Evd::taking(DAT_EVD_CR_FLAG, evd_handle, ia);
  if (!evd) throw Refusal(bad_handle(DAT_INVALID_HANDLE_EVD_CR));
  ia.for_each<Rsp>([](Rsp& rsp) {
    const LaneGuard guard(rsp);
    rsp.free_port_if_spent();
  });
  return *evd;
}

bool ServicePoint::has_room() const noexcept {
  return evd_ && !evd_->full() && record_->unanswered < evd_->length();
}

void ServicePoint::requested(std::unique_ptr<provider::ConnectRequest> request) noexcept {
  if (!evd_) return refuse("its RSP is spent");
  if (waiting_.empty() && has_room()) return deliver(std::move(request));
  if (waiting_.size() == kMostWaiting) return request->defer();
  try {
    waiting_.emplace_back();
  } catch (const std::bad_alloc&) {
    return request->defer();
  }
  waiting_.back() = std::move(request);
  ++record_->queued;
  if (waiting_.size() > 1) return;
  pause(true);
  timer_.start(kLookInterval);
}

void ServicePoint::deliver_waiting() noexcept {
  while (!waiting_.empty()) {
    if (!waiting_.front()->withdrawn()) {
      if (!evd_) return;
      if (!has_room()) return timer_.start(kLookInterval);
      deliver(std::move(waiting_.front()));
    }
    waiting_.pop_front();
    --record_->queued;
  }
  pause(false);
}

void ServicePoint::deliver(std::unique_ptr<provider::ConnectRequest> request) noexcept {
  try {
    Ia& ia = object_.ia();
    Cr* cr = new Cr(ia, *this, std::move(request), reserved_, makes_eps_);
    unanswered_.push_back(*cr);
    ++record_->requests;
    if (record_->unanswered++ == 0) record_->answered_at = base::coarse_now();
    const DAT_CR_ARRIVAL_EVENT_DATA arrival{{own_handle()}, ia.address(), qualifier_, cr->handle()};
    evd_->post(abi::request_event(cr->service()), {.cr_arrival_event_data = arrival},
               abi::request_extension(cr->service()));
    delivered();
  } catch (const std::exception&) {
    refuse("resources ran out");
  }
}

void ServicePoint::answered(Cr& cr) noexcept {
  cr.base::ListHook<ServicePoint>::unlink();
  --record_->unanswered;
  record_->answered_at = base::coarse_now();
  if (!waiting_.empty()) timer_.start({});
}

void ServicePoint::pause(bool paused) noexcept {
  for (const auto& listener : listeners_) listener->set_paused(paused);
}

void ServicePoint::refuse(const char* cause) const noexcept {
  base::log(base::Log::kError, "refused a request on qualifier %lu: %s", qualifier_, cause);
}

void ServicePoint::retire() noexcept {
  evd_ = {};
  record_->evd = 0;
  timer_.start({});  // A listener cannot be destroyed while it delivers.
}

void ServicePoint::free_port() noexcept {
  listeners_.clear();
  waiting_.clear();
  record_->queued = 0;
}

Rsp::Rsp(Evd& evd, DAT_CONN_QUAL qualifier, Ep* ep)
    : Object(evd.ia(), &evd.transport()),
      ServicePoint(*this, evd, qualifier, !ep),
      ep_handle_(handle_of(ep)) {
  reserved_ = ep;
  if (ep) ep->set_aside(DAT_EP_STATE_RESERVED);
}

Rsp::~Rsp() {
  if (reserved_) reserved_->set_aside(DAT_EP_STATE_UNCONNECTED);
}

void Rsp::delivered() noexcept {
  reserved_ = nullptr;
  retire();
}

}  // namespace udapl
