#include "provider/iwarp/crc32c.hpp"

#include <sys/auxv.h>

#include <array>
#include <cstring>

namespace iwarp {
namespace {

constexpr auto kTable = [] {
  constexpr uint32_t kPolynomial = 0x82F63B78;
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? kPolynomial : 0);
    table[byte] = crc;
  }
  return table;
}();

uint32_t add_bytes(uint32_t crc, std::span<const std::byte> bytes) noexcept {
  for (const std::byte byte : bytes) crc = (crc >> 8) ^ kTable[(crc ^ uint32_t(byte)) & 0xff];
  return crc;
}

#if defined(__x86_64__)

const bool kHasInstruction = (__builtin_cpu_init(), __builtin_cpu_supports("sse4.2"));

uint64_t add_word(uint64_t crc, uint64_t word) noexcept {
  asm volatile("crc32q %1, %0" : "+r"(crc) : "r"(word));
  return crc;
}

#elif defined(__AARCH64EL__)

const bool kHasInstruction = getauxval(AT_HWCAP) & HWCAP_CRC32;

uint64_t add_word(uint64_t crc, uint64_t word) noexcept {
  asm volatile(".arch_extension crc\n crc32cx %w0, %w0, %1" : "+r"(crc) : "r"(word));
  return crc;
}

#else

constexpr bool kHasInstruction = false;

uint64_t add_word(uint64_t crc, uint64_t word) noexcept {
  return add_bytes(crc, std::as_bytes(std::span(&word, 1)));
}

#endif

}  // namespace

uint32_t crc32c(std::span<const std::byte> bytes) noexcept {
  if (!kHasInstruction) return crc32c_portable(bytes);
  uint64_t crc = ~0U;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    crc = add_word(crc, word);
  }
  return ~add_bytes(static_cast<uint32_t>(crc), bytes);
}

uint32_t crc32c_portable(std::span<const std::byte> bytes) noexcept {
  return ~add_bytes(~0U, bytes);
}

}  // namespace iwarp
