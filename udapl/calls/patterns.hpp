// The shapes that many entry points share.
#pragma once

#include <mutex>
#include <optional>

#include "udapl/calls/calls.hpp"
#include "udapl/guarded.hpp"
#include "udapl/ia.hpp"

namespace udapl {

/// Calls `body` with the object behind `handle`, under its lane's lock.
template <class T, class Body>
[[gnu::always_inline]] inline DAT_RETURN locked(DAT_HANDLE handle, Body body) {
  T* object = T::from(handle);
  if (!object) [[unlikely]]
    return bad_handle(T::kInvalid);
  const LaneGuard guard(*object);
  return body(*object);
}

/// For a call that makes, frees or joins objects: under the IA's mutex, and no lane's lock.
template <class T, class Body>
DAT_RETURN arranging(DAT_HANDLE handle, Body body) noexcept {
  return guarded([&]() -> DAT_RETURN {
    T* object = T::from(handle);
    if (!object) return bad_handle(T::kInvalid);
    const std::lock_guard guard(object->ia().mutex());
    return body(*object);
  });
}

/// For any other call: under whichever of the two guards the object.
template <class T, class Body>
DAT_RETURN with(DAT_HANDLE handle, Body body) noexcept {
  if constexpr (T::kHasLane) {
    return guarded([&] { return locked<T>(handle, body); });
  } else {
    return arranging<T>(handle, body);
  }
}

/// An argument's position in the call that we make, and in the program's.
struct Moved {
  int from;
  int to;
};

inline DAT_RETURN renumbered(DAT_RETURN result, std::initializer_list<Moved> arguments) noexcept {
  for (const auto [from, to] : arguments) {
    if (result == bad_argument(from)) return bad_argument(to);
  }
  return result;
}

/// Hands a new object to the program.
template <class T>
DAT_RETURN created(T* object, DAT_HANDLE* handle) noexcept {
  *handle = object->handle();
  return DAT_SUCCESS;
}

/// Fills every field, whichever the mask selects.
template <class T, uint64_t kAllFields, class Mask, class Parameters>
DAT_RETURN query(DAT_HANDLE handle, Mask mask, Parameters* parameters) noexcept {
  return with<T>(handle, [&](T& object) -> DAT_RETURN {
    if (mask & ~kAllFields) return bad_argument(2);
    if (!parameters) return bad_argument(3);
    *parameters = object.query();
    return DAT_SUCCESS;
  });
}

template <class T, DAT_RETURN_SUBTYPE kInUse = DAT_NO_SUBTYPE>
DAT_RETURN free_unless_used(DAT_HANDLE handle) noexcept {
  return arranging<T>(handle, [](T& object) -> DAT_RETURN {
    std::optional<LaneGuard> guard;
    if (T::kHasLane) guard.emplace(object);
    if (object.in_use()) return error(DAT_INVALID_STATE, kInUse);
    delete &object;
    return DAT_SUCCESS;
  });
}

}  // namespace udapl
