// The shape of the calls that are made for each message.
#pragma once

#include "udapl/child.hpp"
#include "udapl/result.hpp"

namespace udapl {

/// `Call::usual` does the usual case, or returns false having changed nothing; it sees only
/// arguments that `Call::looks_usual`. `Call::any` does any case, by every rule, and unlocks the
/// lane. None throws or reaches a cancellation point. They are kept apart so that the usual case
/// does not save the registers that the others need.
template <class T, class Call>
class FastCall {
 public:
  template <class... Arguments>
  [[gnu::flatten]] static DAT_RETURN enter(DAT_HANDLE handle, Arguments... arguments) noexcept {
    if (!T::is_live(handle)) [[unlikely]]
      return bad_handle(T::kInvalid);
    if (!Call::looks_usual(arguments...)) [[unlikely]]
      return enter_slowly(handle, arguments...);
    T& object = T::behind(handle);
    // The object cannot have left this lane if that succeeds, since nobody else has had the lock.
    progress::Lane& lane = object.lane();
    base::Lock::Owner* owner = lane.lock().lock_by_bias();
    if (!owner) [[unlikely]]
      return enter_slowly(handle, arguments...);
    if (!Call::usual(object, lane, arguments...)) [[unlikely]]
      return finish(handle, arguments...);
    owner->unlock_briefly_held();
    return DAT_SUCCESS;
  }

 private:
  template <class... Arguments>
  [[gnu::noinline, gnu::flatten]] static DAT_RETURN enter_slowly(DAT_HANDLE handle,
                                                                 Arguments... arguments) noexcept {
    T& object = T::behind(handle);
    progress::Lane& lane = lock_lane_of(object);
    if (!Call::looks_usual(arguments...) || !Call::usual(object, lane, arguments...)) {
      return finish(handle, arguments...);
    }
    lane.lock().unlock();
    return DAT_SUCCESS;
  }
  template <class... Arguments>
  [[gnu::noinline, gnu::flatten]] static DAT_RETURN finish(DAT_HANDLE handle,
                                                           Arguments... arguments) noexcept {
    return Call::any(T::behind(handle), arguments...);
  }
};

}  // namespace udapl
