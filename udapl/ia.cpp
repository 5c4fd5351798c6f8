#include "udapl/ia.hpp"

#include <algorithm>

#include "udapl/adapter.hpp"
#include "udapl/cno.hpp"
#include "udapl/evd.hpp"
#include "udapl/result.hpp"

namespace udapl {
namespace {

DAT_RETURN_SUBTYPE resource_of(DAT_HANDLE_TYPE kind) noexcept {
  switch (kind) {
    case DAT_HANDLE_TYPE_EP: return DAT_RESOURCE_TEP;
    case DAT_HANDLE_TYPE_EVD: return DAT_RESOURCE_TEVD;
    case DAT_HANDLE_TYPE_PZ: return DAT_RESOURCE_PROTECTION_DOMAIN;
    case DAT_HANDLE_TYPE_LMR:
    case DAT_HANDLE_TYPE_RMR: return DAT_RESOURCE_MEMORY_REGION;
    case DAT_HANDLE_TYPE_SRQ: return DAT_RESOURCE_SRQ;
    default: return DAT_RESOURCE_MEMORY;
  }
}

}  // namespace

Child::Child(Ia& ia, DAT_HANDLE_TYPE kind, provider::Transport* transport)
    : transport_(transport ? transport : &ia.adapter().home()), ia_(ia), kind_(kind) {
  const std::lock_guard guard(ia_.families_mutex_);
  Ia::Family& family = ia_.families_[kind];
  if (family.size >= ia_.max_objects(kind)) {
    throw Refusal(error(DAT_INSUFFICIENT_RESOURCES, resource_of(kind)));
  }
  family.members.push_back(*this);
  ++family.size;
  ia_.sheet_.count_created(kind);
}

Child::~Child() {
  if (placed_) --transport().load;
  const std::lock_guard guard(ia_.families_mutex_);
  unlink();
  --ia_.families_[kind_].size;
  ia_.sheet_.count_freed(kind_);
}

Ia::Ia(std::string name, const ConfLine& line, DAT_EVD_HANDLE async_evd, DAT_COUNT async_length)
    : adapter_(open_adapter(name, line.instance_data)),
      name_(std::move(name)),
      address_(adapter_->address()),
      sheet_(name_, address_),
      line_is_thread_safe_(line.thread_safe) {
  provider::Transport& home = adapter_->home();
  const std::lock_guard guard(home.lane().lock());
  if (Evd* borrowed = Evd::from(async_evd)) {
    async_host_ = borrowed->ia().liveness_;
    async_evd_ = Use(borrowed);
  } else if (async_evd == DAT_HANDLE_NULL) {
    async_evd_ =
        Use(new Evd(*this, std::max(async_length, abi::kShortestAsyncEvd), DAT_EVD_ASYNC_FLAG));
  }
  if (async_evd_) async_evd_handle_ = async_evd_.handle();
  home.on_adapter_failure = [this, &home] {
    post_async(home.lane(), DAT_ASYNC_ERROR_IA_CATASTROPHIC, program_handle(),
               DAT_IA_CATASTROPHIC_ERROR);
  };
}

Ia::~Ia() {
  {
    const std::lock_guard guard(liveness_->mutex);
    liveness_->alive = false;
  }
  release_waiters();
  agents_.finish();  // While the handles that they were given still work.
  destroy_children();
  adapter_.reset();  // Its thread ends while the rest of us is whole.
}

provider::Transport& Ia::join(std::initializer_list<Child*> objects) {
  provider::Transport* lane = nullptr;
  for (Child* object : objects) {
    if (!object || is_loose(*object)) continue;
    lane = lane ? &merge(*lane, object->transport()) : &object->transport();
  }
  for (Child* object : objects) {
    if (!object) continue;
    if (!lane) lane = &adapter_->pick_lane();
    if (!object->placed_) place(*object, *lane);
    lane = &merge(*lane, object->transport());  // A wait may have begun, and held it back.
  }
  return lane ? *lane : adapter_->home();
}

bool Ia::is_loose(const Child& child) noexcept {
  if (child.placed_) return false;
  const LaneGuard guard(child);
  return child.can_move();
}

void Ia::place(Child& child, provider::Transport& lane) noexcept {
  const LaneGuard guard(child);
  if (!child.can_move()) return;
  child.moves_to(lane);
  ++lane.load;
  child.placed_ = true;
  child.transport_.store(&lane, std::memory_order_release);
}

provider::Transport& Ia::merge(provider::Transport& one, provider::Transport& other) {
  return adapter_->merge(one, other, [this](provider::Transport& from, provider::Transport& to) {
    const std::lock_guard guard(families_mutex_);
    for (Family& family : families_) {
      for (Child& child : family.members) {
        if (&child.transport() == &from) child.transport_.store(&to, std::memory_order_release);
      }
    }
  });
}

template <class Action>
void Ia::at_async_evd(const progress::Lane& held, Action action) noexcept {
  std::unique_lock<std::mutex> host_guard;
  if (async_host_) {
    host_guard = std::unique_lock(async_host_->mutex);
    if (!async_host_->alive) async_evd_.forget();
  }
  if (!async_evd_) return;
  // Our own is in the home lane, whose lock comes last.
  if (&async_evd_->lane() == &held) return action();
  const LaneGuard guard(*async_evd_.get());
  action();
}

void Ia::post_async(progress::Lane& held, DAT_EVENT_NUMBER number, DAT_HANDLE subject,
                    DAT_COUNT reason) noexcept {
  if (subject == async_evd_handle_) return;  // It is full.
  sheet_.count(stats::Event::kAsync);
  at_async_evd(held, [&] {
    async_evd_->post(number, {.asynch_error_event_data = {subject, reason}});
  });
}

bool Ia::can_close_gracefully() noexcept {
  const auto blocks = [&](const Child& child) {
    return &child != async_evd_.get() && child.blocks_close();
  };
  const provider::Adapter::AllLanes all(*adapter_);
  return std::ranges::none_of(families_, [&](const Family& family) {
    return std::any_of(family.members.begin(), family.members.end(), blocks);
  });
}

void Ia::release_waiters() noexcept {
  const std::lock_guard guard(mutex_);
  const provider::Adapter::AllLanes all(*adapter_);
  closing_ = true;
  for_each<Evd>([](Evd& evd) { evd.release_waiter(error(DAT_ABORT)); });
  for_each<Cno>([](Cno& cno) { cno.release(); });
}

void Ia::destroy_children() noexcept {
  // Users before what they use.
  const auto destroy = [this](std::initializer_list<DAT_HANDLE_TYPE> kinds) {
    for (const DAT_HANDLE_TYPE kind : kinds) base::delete_all(families_[kind].members);
  };
  const std::lock_guard guard(mutex_);
  {
    const provider::Adapter::AllLanes all(*adapter_);
    at_async_evd(adapter_->home().lane(), [&] { async_evd_ = {}; });
    destroy({DAT_HANDLE_TYPE_CR});
    for (const DAT_HANDLE_TYPE kind : abi::kServicePointTypes) destroy({kind});
    destroy({DAT_HANDLE_TYPE_EP, DAT_HANDLE_TYPE_SRQ, DAT_HANDLE_TYPE_EVD, DAT_HANDLE_TYPE_CNO});
  }
  destroy({DAT_HANDLE_TYPE_RMR, DAT_HANDLE_TYPE_LMR, DAT_HANDLE_TYPE_PZ});
}

}  // namespace udapl
