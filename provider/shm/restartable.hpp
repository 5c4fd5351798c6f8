// Copies that cannot go on after their permission has been taken away, though the copying thread
// was stopped in the middle. They are restartable sequences (rseq): the kernel sends a thread that
// has lost its processor back to the check.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace shm {

/// Holds while `word` has the value `serial`.
struct Permission {
  const std::atomic<uint32_t>& word;
  uint32_t serial;
};

/// Whether the kernel, the C library and this build have them. If not, the others do nothing.
bool has_restartable_copies() noexcept;

/// False if the permission has ended; a part may have been copied. May store bytes twice.
bool copy_if(Permission permission, std::byte* to, const std::byte* from, size_t length) noexcept;
/// The same, but stores as memory::copy_tail() does.
bool copy_tail_if(Permission permission, std::byte* to, const std::byte* from,
                  size_t length) noexcept;

}  // namespace shm
