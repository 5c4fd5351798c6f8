// An endpoint's set-up: what it is attached to, its attributes and its watermarks.
#include "udapl/ep.hpp"

#include "udapl/ep_attributes.hpp"

namespace udapl {
namespace {

constexpr DAT_EP_PARAM_MASK kModifiable =
    DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE | DAT_EP_FIELD_REQUEST_EVD_HANDLE |
    DAT_EP_FIELD_CONNECT_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_ALL;

// A zeroed attribute asks for nothing in particular.
template <class Count>
uint32_t or_else(Count given, uint32_t otherwise) noexcept {
  return given == 0 ? otherwise : static_cast<uint32_t>(given);
}

}  // namespace

bool Ep::Setup::set_pz(const Ia& ia, DAT_PZ_HANDLE handle) noexcept {
  pz = Pz::from(handle, ia);
  return pz || !handle;
}

bool Ep::Setup::set_receive_evd(const Ia& ia, DAT_EVD_HANDLE handle) noexcept {
  receive_evd = Evd::taking(DAT_EVD_DTO_FLAG, handle, ia);
  return receive_evd || !handle;
}

bool Ep::Setup::set_request_evd(const Ia& ia, DAT_EVD_HANDLE handle) noexcept {
  request_evd = Evd::taking(DAT_EVD_DTO_FLAG, handle, ia);
  return request_evd || !handle;
}

bool Ep::Setup::set_connect_evd(const Ia& ia, DAT_EVD_HANDLE handle) noexcept {
  connect_evd = Evd::from(handle, ia);
  connect_evd_handle = handle;
  const Evd* anyones = Evd::from(handle);
  return anyones ? anyones->takes(DAT_EVD_CONNECTION_FLAG) : !handle;
}

bool Ep::Setup::is_consistent(const Ia& ia, bool shares_receives,
                              const Ep* replaced) const noexcept {
  const QueueUse use{receive_evd != nullptr, request_evd != nullptr, shares_receives};
  if (!are_valid(attributes, service, ia.can(), use)) return false;

  // Streams that wait for solicited events have their EVD to themselves. DAT keeps the other modes
  // apart too, but real programs mix them.
  const Evd::Stream receives(receive_evd, receive_mode(attributes));
  const Evd::Stream requests(request_evd, request_mode(attributes));
  const auto streams = [&](Evd& evd, Notify mode) {
    const auto leaves = [&](const Evd::Stream& old) {
      return old.evd() == &evd && old.mode() == mode ? 1U : 0U;
    };
    return evd.streams(mode) -
           (replaced ? leaves(replaced->receive_stream_) + leaves(replaced->request_stream_) : 0);
  };
  const auto is_mixed = [&](Evd* evd) {
    return evd && streams(*evd, Notify::kSender) > 0 &&
           streams(*evd, Notify::kAlways) + streams(*evd, Notify::kPoster) > 0;
  };
  return !is_mixed(receive_evd) && !is_mixed(request_evd);
}

Ep::Ep(Ia& ia, provider::Transport& transport, const Setup& setup, Srq* srq)
    : Object(ia, &transport),
      service_(setup.service),
      srq_(srq),
      record_(ia.sheet()),
      queue_pair_(transport, *this, handle(), *record_, shape_of(setup.attributes),
                  srq ? &srq->queue() : nullptr),
      timer_(lane().timers(), [this] { enforce_watermarks(); }) {
  apply(setup);
  set_state(DAT_EP_STATE_UNCONNECTED);
  if (srq) {
    record_->srq = srq->record().number;
    set_watermarks(static_cast<DAT_COUNT>(or_else(attributes_.srq_soft_hw, UINT32_MAX)),
                   static_cast<DAT_COUNT>(or_else(attributes_.max_recv_dtos, UINT32_MAX)));
  }
}

Ep::~Ep() {
  if (queue_pair_.link() && service_ != provider::Service::kDatagram) {
    set_state(DAT_EP_STATE_DISCONNECTED);
    record_end(DAT_CONNECTION_EVENT_DISCONNECTED, "the endpoint was freed");
  }
}

Ep::Setup Ep::setup() const noexcept {
  return {attributes_,           service_,           pz_.get(),          receive_stream_.evd(),
          request_stream_.evd(), connect_evd_.get(), connect_evd_handle_};
}

void Ep::apply(const Setup& setup) noexcept {
  DAT_EP_ATTR& a = attributes_ = setup.attributes;
  // We must not keep the program's pointers.
  a.ep_transport_specific_count = a.ep_provider_specific_count = 0;
  a.ep_transport_specific = a.ep_provider_specific = nullptr;

  pz_ = Use(setup.pz);
  domain_id_ = pz_ ? pz_->domain().id : 0;
  receive_stream_ = Evd::Stream(setup.receive_evd, receive_mode(a));
  request_stream_ = Evd::Stream(setup.request_evd, request_mode(a));
  record_->receive_evd = setup.receive_evd ? setup.receive_evd->record().number : 0;
  record_->request_evd = setup.request_evd ? setup.request_evd->record().number : 0;
  connect_evd_ = Use(setup.connect_evd);
  connect_evd_handle_ = setup.connect_evd_handle;

  const provider::Capabilities& can = ia().can();
  const auto segments = static_cast<uint32_t>(a.max_request_iov);
  const auto longest = [&](abi::Length own) {
    return abi::kEnforcesEpSizes ? or_else(own, can.max_length) : can.max_length;
  };
  const uint32_t rdma_length = longest(a.max_rdma_size);
  limits_ = {{
      {segments, longest(a.max_message_size)},
      {or_else(a.max_rdma_write_iov, segments), rdma_length},
      {or_else(a.max_rdma_read_iov, std::min(segments, can.max_read_segments)), rdma_length},
  }};
  const bool reliable = service_ == provider::Service::kReliable;
  queue_pair_.configure({
      .domain = pz_ ? &pz_->domain() : nullptr,
      .request_cq = request_stream_.cq(),
      .receive_cq = receive_stream_.cq(),
      .reads_in = reliable ? static_cast<uint32_t>(a.max_rdma_read_in) : 0,
      .reads_out = reliable ? static_cast<uint32_t>(a.max_rdma_read_out) : 0,
      .solicited_only = receive_stream_.mode() == Notify::kSender,
      .unreliable = !reliable,
      .longest = {limits_[0].segments > 0 ? limits_[0].length : 0,
                  limits_[1].segments > 0 ? limits_[1].length : 0},
  });
}

DAT_EP_PARAM Ep::query() noexcept {
  DAT_EP_ATTR attributes = attributes_;
  attributes.ep_transport_specific_count = name_attributes();
  if (attributes.ep_transport_specific_count > 0) {
    attributes.ep_transport_specific = named_attributes_.data();
  }
  DAT_EP_PARAM parameters{
      .ia_handle = ia().program_handle(),
      .ep_state = state_,
      .local_ia_address_ptr = ia().address(),
      .local_port_qual = accepted_on_ != 0 ? accepted_on_ : queue_pair_.local_port(),
      .remote_ia_address_ptr = remote_.get(),
      .remote_port_qual = remote_qualifier_,
      .pz_handle = pz_.handle(),
      .recv_evd_handle = handle_of(receive_stream_.evd()),
      .request_evd_handle = handle_of(request_stream_.evd()),
      .connect_evd_handle = connect_evd_handle_,
      .srq_handle = srq_.handle(),
      .ep_attr = attributes,
  };
  abi::complete(parameters, transport().address().family());
  return parameters;
}

DAT_RETURN Ep::modify(DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM& wanted) {
  if (mask & ~kModifiable) return bad_argument(2);
  if (state_ != DAT_EP_STATE_UNCONNECTED && !is_spoken_for()) return wrong_state();
  const bool reserved =
      state_ == DAT_EP_STATE_RESERVED || state_ == DAT_EP_STATE_PASSIVE_CONNECTION_PENDING;
  if (reserved && (mask & DAT_EP_FIELD_PZ_HANDLE)) return wrong_state();

  Setup next = setup();
  merge(next.attributes, wanted.ep_attr, mask);
  const auto take = [&](DAT_EP_PARAM_MASK bit, auto set, DAT_HANDLE handle) {
    return !(mask & bit) || (next.*set)(ia(), handle);
  };
  const bool valid =
      take(DAT_EP_FIELD_PZ_HANDLE, &Setup::set_pz, wanted.pz_handle) &&
      take(DAT_EP_FIELD_RECV_EVD_HANDLE, &Setup::set_receive_evd, wanted.recv_evd_handle) &&
      take(DAT_EP_FIELD_REQUEST_EVD_HANDLE, &Setup::set_request_evd, wanted.request_evd_handle) &&
      take(DAT_EP_FIELD_CONNECT_EVD_HANDLE, &Setup::set_connect_evd, wanted.connect_evd_handle) &&
      next.is_consistent(ia(), static_cast<bool>(srq_), this);
  if (!valid || (srq_ && !srq_->serves(next.pz))) return bad_argument(3);

  const tavor::QueuePair::Shape shape = shape_of(next.attributes);
  const tavor::ReceiveQueue& receives = queue_pair_.receives();
  if (!srq_ && (receives.outstanding() > shape.receives ||
                receives.widest_waiting() > shape.receive_segments)) {
    return bad_argument(3);
  }
  if (has_posted_receive_ &&
      next.attributes.recv_completion_flags != attributes_.recv_completion_flags) {
    return wrong_state();
  }

  queue_pair_.reshape(shape);
  apply(next);
  if (srq_ && (mask & DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW)) {
    soft_watermark_ = or_else(attributes_.srq_soft_hw, UINT32_MAX);
  }
  if (srq_ && (mask & DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS)) {
    hard_watermark_ = or_else(attributes_.max_recv_dtos, UINT32_MAX);
  }
  enforce_watermarks();
  return DAT_SUCCESS;
}

void Ep::set_watermarks(DAT_COUNT soft, DAT_COUNT hard) noexcept {
  soft_watermark_ = static_cast<uint32_t>(soft);
  hard_watermark_ = static_cast<uint32_t>(hard);
  takes_usual_receives_ = false;
  enforce_watermarks();
}

bool Ep::test_watermarks() noexcept {
  if (receives_held() > soft_watermark_) {
    soft_watermark_ = UINT32_MAX;
    ia().post_async(lane(), kWatermarkEvent, handle(), DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
  }
  queue_pair_.watch_claims = std::min(soft_watermark_, hard_watermark_) != UINT32_MAX;
  return receives_held() > hard_watermark_ &&
         (state_ == DAT_EP_STATE_CONNECTED || state_ == DAT_EP_STATE_DISCONNECT_PENDING);
}

void Ep::enforce_watermarks() noexcept {
  if (!test_watermarks()) return;
  queue_pair_.abort(provider::Outcome::kBroken);
  finish(DAT_CONNECTION_EVENT_BROKEN, "the hard watermark was passed");
}

bool Ep::claimed_receive() noexcept {
  if (!test_watermarks()) return true;
  timer_.start({});  // We are inside the link, and cannot abort it here.
  return false;
}

}  // namespace udapl
