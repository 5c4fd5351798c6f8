// What all objects of an IA have in common.
#pragma once

#include <atomic>
#include <utility>

#include "provider/transport.hpp"
#include "udapl/handle.hpp"

namespace udapl {

class Ia;

/// Owned by its IA. PZs, LMRs and RMRs are guarded by the IA's mutex, and all else by a lane.
class Child : public base::ListHook<Ia> {
 public:
  static constexpr bool kHasLane = true;

  virtual ~Child();

  Ia& ia() const noexcept { return ia_; }
  /// Of the lane that guards it. That changes only while the lane is locked.
  provider::Transport& transport() const noexcept {
    return *transport_.load(std::memory_order_acquire);
  }
  progress::Lane& lane() const noexcept { return transport().lane(); }

  /// Whether a free is refused.
  virtual bool in_use() const noexcept { return users_ > 0; }
  /// Whether the program must free it before a graceful close.
  virtual bool blocks_close() const noexcept { return true; }

 protected:
  /// Refuses if the IA has as many of this kind as it may. With no `transport`, it stays in the
  /// IA's home lane until Ia::join() gives it another.
  Child(Ia& ia, DAT_HANDLE_TYPE kind, provider::Transport* transport);

  /// Asked only of an object that Ia::join() has not moved yet.
  virtual bool can_move() const noexcept { return false; }
  virtual void moves_to(provider::Transport& /*transport*/) noexcept {}

 private:
  friend Ia;
  template <class>
  friend class Use;

  std::atomic<provider::Transport*> transport_;
  Ia& ia_;
  DAT_HANDLE_TYPE kind_;
  bool placed_ = false;  // By Ia::join(). It counts towards its lane's load.
  std::atomic<uint32_t> users_{0};
};

/// Locks an object's lane, and returns it.
inline progress::Lane& lock_lane_of(const Child& child) noexcept {
  for (;;) {
    provider::Transport& transport = child.transport();
    transport.lane().lock().lock();
    if (&transport == &child.transport()) [[likely]]
      return transport.lane();
    transport.lane().lock().unlock();
  }
}

/// The same for a scope, which the object need not outlive.
class LaneGuard : std::lock_guard<base::Lock> {
 public:
  explicit LaneGuard(const Child& child) noexcept
      : lock_guard(lock_lane_of(child).lock(), std::adopt_lock) {}
  LaneGuard(const Child& child, std::adopt_lock_t held) noexcept
      : lock_guard(child.lane().lock(), held) {}
};

template <class T, DAT_HANDLE_TYPE kOwnKind>
class Object : public Child, public Handled<T, kOwnKind> {
 public:
  using Handled<T, kOwnKind>::from;
  /// Null unless `handle` is a live T of this IA.
  static T* from(DAT_HANDLE handle, const Ia& ia) noexcept {
    T* object = from(handle);
    return object && &object->ia() == &ia ? object : nullptr;
  }

 protected:
  explicit Object(Ia& ia, provider::Transport* transport = nullptr)
      : Child(ia, kOwnKind, transport) {}
};

/// A pointer, maybe null, that makes a free of its object refuse.
template <class T>
class Use {
 public:
  Use() = default;
  explicit Use(T* object) noexcept : object_(object) {
    if (object_) ++object_->users_;
  }
  Use(Use&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Use& operator=(Use other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Use() {
    if (object_) --object_->users_;
  }

  T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  explicit operator bool() const noexcept { return object_; }
  DAT_HANDLE handle() const noexcept { return handle_of(object_); }
  /// For when the object is gone already.
  void forget() noexcept { object_ = nullptr; }

 private:
  T* object_ = nullptr;
};

}  // namespace udapl
