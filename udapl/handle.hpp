// Handles that can be checked: a null, freed or wrong-kind one is told from a good one.
#pragma once

#include <dat/dat_registry.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "udapl/abi/abi.hpp"

namespace udapl {

/// What a handle points to. The object follows it. The memory is never freed, and is reused only
/// for the same kind of object, as late as possible.
struct alignas(16) Header {
  const DAT_PROVIDER* provider;  // First: libdat dispatches through it.
  std::atomic<uint32_t> tag;     // One of live_tags, or 0.
  DAT_CONTEXT context;
  Header* next_free;
};

inline constexpr unsigned kHandleKinds = abi::kLastHandleType + 1;

/// By kind, and in a row. They change in the child of a fork, where none of the parent's objects
/// works.
[[gnu::visibility("hidden")]] extern std::array<uint32_t, kHandleKinds> live_tags;

void* allocate_object(DAT_HANDLE_TYPE kind, size_t size);
void free_object(DAT_HANDLE_TYPE kind, void* object) noexcept;

/// The kind of a live handle; otherwise kHandleKinds or more.
inline uint32_t kind_of(DAT_HANDLE handle) noexcept {
  // Null, or a constant such as DAT_EVD_ASYNC_EXISTS.
  if (reinterpret_cast<uintptr_t>(handle) < 4096) [[unlikely]]
    return kHandleKinds;
  return static_cast<Header*>(handle)->tag.load(std::memory_order_relaxed) - live_tags[0];
}

/// Base of every object that has a handle. `T` is final, and made by `new`.
template <class T, DAT_HANDLE_TYPE kOwnKind>
class Handled {
 public:
  static constexpr DAT_HANDLE_TYPE kKind = kOwnKind;

  static void* operator new(size_t size) { return allocate_object(kKind, size); }
  static void operator delete(void* object) noexcept { free_object(kKind, object); }

  Handled(const Handled&) = delete;
  Handled& operator=(const Handled&) = delete;

  /// Null unless `handle` is a live T.
  static T* from(DAT_HANDLE handle) noexcept {
    if (kind_of(handle) != kKind) [[unlikely]]
      return nullptr;
    return &behind(handle);
  }
  /// For the first argument of a call, which libdat has looked into already.
  static bool is_live(DAT_HANDLE handle) noexcept {
    return static_cast<Header*>(handle)->tag.load(std::memory_order_relaxed) == live_tags[kKind];
  }
  /// It must be live.
  static T& behind(DAT_HANDLE handle) noexcept {
    return *reinterpret_cast<T*>(static_cast<Header*>(handle) + 1);
  }

  DAT_HANDLE handle() const noexcept {
    return reinterpret_cast<Header*>(const_cast<T*>(static_cast<const T*>(this))) - 1;
  }

 protected:
  Handled() = default;
  ~Handled() = default;
};

template <class T>
DAT_HANDLE handle_of(const T* object) noexcept {
  return object ? object->handle() : DAT_HANDLE_NULL;
}

}  // namespace udapl
