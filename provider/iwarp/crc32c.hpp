// The checksum of an MPA frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace iwarp {

/// By the processor's own instruction, where it has one.
uint32_t crc32c(std::span<const std::byte> bytes) noexcept;
uint32_t crc32c_portable(std::span<const std::byte> bytes) noexcept;

}  // namespace iwarp
