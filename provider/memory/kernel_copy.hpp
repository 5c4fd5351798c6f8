// Copies to and from registered memory whose pages can fail, as those of a file do when it is
// truncated or its disk is full. The kernel returns an error where our own loop would get SIGBUS.
#pragma once

#include "provider/memory/copy.hpp"

namespace memory {

/// False if a page of `region` has failed. Earlier bytes may have been copied.
bool store_by_kernel(std::byte* region, const std::byte* from, size_t length, bool last) noexcept;
bool load_by_kernel(std::byte* to, const std::byte* region, size_t length) noexcept;

/// Copies into registered memory. If the bytes are the `last` of a message, their tail lands last.
[[gnu::always_inline]] inline bool store(std::byte* region, const std::byte* from, size_t length,
                                         bool last, bool may_fault, Copy way = copy_long) noexcept {
  if (may_fault) [[unlikely]]
    return store_by_kernel(region, from, length, last);
  last ? copy_last(region, from, length, way) : copy(region, from, length, way);
  return true;
}

/// Copies out of registered memory.
[[gnu::always_inline]] inline bool load(std::byte* to, const std::byte* region, size_t length,
                                        bool may_fault, Copy way = copy_long) noexcept {
  if (may_fault) [[unlikely]]
    return load_by_kernel(to, region, length);
  copy(to, region, length, way);
  return true;
}

}  // namespace memory
