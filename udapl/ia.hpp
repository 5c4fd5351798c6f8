// An open interface adapter: the owner of every other object.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "provider/adapter.hpp"
#include "provider/memory/address_space.hpp"
#include "udapl/agent_runner.hpp"
#include "udapl/child.hpp"
#include "udapl/registration.hpp"
#include "udapl/sheet.hpp"

namespace udapl {

class Evd;
class Lmr;

/// Locks are taken in this order: mutex(), then lanes from younger to older. Posts, polls and
/// waits take only their lane's.
class Ia final : public Handled<Ia, DAT_HANDLE_TYPE_IA> {
 public:
  static constexpr auto kInvalid = DAT_INVALID_HANDLE_IA;
  static constexpr bool kHasLane = false;

  /// `async_evd` is another open's EVD, DAT_EVD_ASYNC_EXISTS, or null to make one.
  Ia(std::string name, const ConfLine& line, DAT_EVD_HANDLE async_evd, DAT_COUNT async_length);
  /// An abrupt close. Called with no lock.
  ~Ia();

  const std::string& name() const noexcept { return name_; }
  Ia& ia() noexcept { return *this; }
  /// What queries and events name it by.
  DAT_IA_HANDLE program_handle() const noexcept { return abi::program_handle(handle()); }
  provider::Adapter& adapter() noexcept { return *adapter_; }
  /// Guards what belongs to no lane, and which lane each object is in.
  std::mutex& mutex() noexcept { return mutex_; }
  const provider::Capabilities& can() const noexcept { return adapter_->capabilities(); }
  uint32_t max_private_data(provider::Service service = {}) const noexcept {
    const uint32_t preface = service == provider::Service::kReliable ? 0 : can().room_for_preface;
    return std::min(can().max_private_data - preface, abi::kMostPrivateData);
  }
  bool offers(provider::Service service) const noexcept {
    return service == provider::Service::kReliable || can().mtu > 0;
  }
  DAT_IA_ADDRESS_PTR address() noexcept { return address_.get(); }
  memory::AddressSpace& address_space() noexcept { return address_space_; }
  Sheet& sheet() noexcept { return sheet_; }
  AgentRunner& agents() noexcept { return agents_; }
  std::unordered_map<memory::Key, Lmr*>& lmrs_by_key() noexcept { return lmrs_by_key_; }

  /// Puts objects that are to touch each other in one lane, and returns it. Any may be null.
  /// Needs mutex(), and no lane's lock.
  provider::Transport& join(std::initializer_list<Child*> objects);

  /// Calls `visit` for each child of one kind. Needs mutex(); not for endpoints and CRs.
  template <class Visit>
  void for_each(DAT_HANDLE_TYPE kind, Visit visit) {
    for (Child& child : families_[kind].members) visit(child);
  }
  template <class T, class Visit>
  void for_each(Visit visit) {
    for_each(T::kKind, [&](Child& child) { visit(static_cast<T&>(child)); });
  }
  bool can_close_gracefully() noexcept;
  /// No new wait may block.
  bool closing() const noexcept { return closing_; }

  DAT_EVD_HANDLE async_evd_handle() const noexcept { return async_evd_handle_; }
  /// The caller has the lock of `held`, and no other lane's.
  void post_async(progress::Lane& held, DAT_EVENT_NUMBER number, DAT_HANDLE subject,
                  DAT_COUNT reason) noexcept;

  // ia_attributes.cpp
  DAT_COUNT max_objects(DAT_HANDLE_TYPE kind) const noexcept;
  DAT_IA_ATTR attributes() noexcept;
  DAT_PROVIDER_ATTR provider_attributes() const noexcept;

  /// What its counters stood at when the program last reset them.
  std::vector<uint64_t> counter_zeros;

 private:
  friend Child;

  struct Family {
    base::List<Child, Ia> members;
    DAT_COUNT size = 0;
  };

  /// Tells later opens, which share one of our EVDs, whether we still live. They hold their own
  /// lane, then this mutex, then our lane; we never take theirs.
  struct Liveness {
    std::mutex mutex;
    bool alive = true;
  };

  /// Runs `action` under the lock of the async EVD's lane, if that EVD still exists.
  template <class Action>
  void at_async_evd(const progress::Lane& held, Action action) noexcept;
  static bool is_loose(const Child& child) noexcept;
  static void place(Child& child, provider::Transport& lane) noexcept;
  provider::Transport& merge(provider::Transport& one, provider::Transport& other);
  void release_waiters() noexcept;
  void destroy_children() noexcept;

  std::unique_ptr<provider::Adapter> adapter_;
  std::mutex mutex_;
  std::string name_;
  base::Address address_;  // A copy, because programs write to it.
  Sheet sheet_;
  std::mutex
      families_mutex_;  // Comes after the lanes' locks: the progress thread makes objects too.
  std::array<Family, kHandleKinds> families_;
  std::unordered_map<memory::Key, Lmr*> lmrs_by_key_;
  memory::AddressSpace address_space_;
  AgentRunner agents_;
  bool closing_ = false;
  bool line_is_thread_safe_;

  std::shared_ptr<Liveness> liveness_ = std::make_shared<Liveness>();
  std::shared_ptr<Liveness> async_host_;  // Only if the async EVD is another IA's.
  Use<Evd> async_evd_;
  DAT_EVD_HANDLE async_evd_handle_ = DAT_EVD_OUT_OF_SCOPE;
  std::array<DAT_NAMED_ATTR, 12> transport_attributes_{};
};

}  // namespace udapl
