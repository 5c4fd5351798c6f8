#include "provider/memory/copy.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace memory {
namespace {

#if defined(__x86_64__)

constexpr size_t kVector = sizeof(__m256i);

[[gnu::target("avx")]] inline __m256i load(const std::byte* from) noexcept {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}

[[gnu::target("avx")]] inline void store(std::byte* to, __m256i vector) noexcept {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), vector);
}

// At least one vector long. A block is loaded whole before any of it is stored, so that few loads
// follow a store to nearly the same offset in another page, which would stall them.
template <bool kStreaming>
[[gnu::target("avx")]] void copy_avx(std::byte* to, const std::byte* from, size_t length) noexcept {
  constexpr size_t kBlock = 8;
  size_t done = -reinterpret_cast<uintptr_t>(to) % kVector;
  if (done > 0) store(to, load(from));
  for (; done + kBlock * kVector <= length; done += kBlock * kVector) {
    __m256i block[kBlock];
#pragma GCC unroll 8
    for (size_t i = 0; i < kBlock; ++i) block[i] = load(from + done + i * kVector);
#pragma GCC unroll 8
    for (size_t i = 0; i < kBlock; ++i) {
      auto* place = reinterpret_cast<__m256i*>(to + done) + i;
      kStreaming ? _mm256_stream_si256(place, block[i]) : _mm256_store_si256(place, block[i]);
    }
  }
  for (; done + kVector <= length; done += kVector) store(to + done, load(from + done));
  if (done < length) store(to + length - kVector, load(from + length - kVector));
  if (kStreaming) _mm_sfence();
}

const bool kHasAvx = (__builtin_cpu_init(), __builtin_cpu_supports("avx"));

#endif

}  // namespace

void copy_long(std::byte* to, const std::byte* from, size_t length) noexcept {
#if defined(__x86_64__)
  if (kHasAvx && length >= kVector) return copy_avx<false>(to, from, length);
#endif
  copy_by_libc(to, from, length);
}

void copy_streaming(std::byte* to, const std::byte* from, size_t length) noexcept {
#if defined(__x86_64__)
  if (kHasAvx && length >= kVector) return copy_avx<true>(to, from, length);
#endif
  copy_by_libc(to, from, length);
}

void copy_by_string(std::byte* to, const std::byte* from, size_t length) noexcept {
#if defined(__x86_64__)
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(length) : : "memory");
#else
  copy_by_libc(to, from, length);
#endif
}

void copy_by_libc(std::byte* to, const std::byte* from, size_t length) noexcept {
  std::memcpy(to, from, length);
}

}  // namespace memory
