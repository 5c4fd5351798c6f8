#include "provider/shm/restartable.hpp"

#if defined(__x86_64__) && __has_include(<sys/rseq.h>)

#include <sys/rseq.h>

#include <cstring>

// The sequence runs from label 1 to label 2, and is over with the last instruction of `copy`.
// Label 3 describes it to the kernel, which restarts it at label 4, behind the agreed signature.
#define UDAPL_RESTARTABLE(copy)      \
  ".pushsection __rseq_cs, \"aw\"\n" \
  ".balign 32\n"                     \
  "3: .long 0, 0\n"                  \
  ".quad 1f, 2f - 1f, 4f\n"          \
  ".popsection\n"                    \
  "jmp 4f\n"                         \
  ".long %c[signature]\n"            \
  "4: leaq 3b(%%rip), %%rax\n"       \
  "movq %%rax, %%fs:(%[current])\n"  \
  "1: cmpl %[serial], %[word]\n"     \
  "jne %l[revoked]\n" copy "\n2:"

#define UDAPL_RESTARTABLE_INPUTS(permission)                                         \
  [signature] "i"(RSEQ_SIG), [current] "r"(__rseq_offset + offsetof(rseq, rseq_cs)), \
      [word] "m"((permission).word), [serial] "r"((permission).serial)

namespace shm {
namespace {

template <class Word>
bool store_if(Permission permission, std::byte* to, const std::byte* from) noexcept {
  Word value;
  std::memcpy(&value, from, sizeof value);
  asm goto(UDAPL_RESTARTABLE("mov %[value], (%[to])")
           :
           : UDAPL_RESTARTABLE_INPUTS(permission), [to] "r"(to), [value] "r"(value)
           : "rax", "cc", "memory"
           : revoked);
  return true;
revoked:
  return false;
}

}  // namespace

bool has_restartable_copies() noexcept { return __rseq_size > 0; }

bool copy_if(Permission permission, std::byte* to, const std::byte* from, size_t length) noexcept {
  asm goto(
      UDAPL_RESTARTABLE("movq %[to], %%rdi\n movq %[from], %%rsi\n movq %[length], %%rcx\n"
                        "rep movsb")
      :
      : UDAPL_RESTARTABLE_INPUTS(permission), [to] "r"(to), [from] "r"(from), [length] "r"(length)
      : "rax", "rcx", "rsi", "rdi", "cc", "memory"
      : revoked);
  return true;
revoked:
  return false;
}

bool copy_tail_if(Permission permission, std::byte* to, const std::byte* from,
                  size_t length) noexcept {
  if (length == sizeof(uint64_t) && reinterpret_cast<uintptr_t>(to) % length == 0) [[likely]]
    return store_if<uint64_t>(permission, to, from);
  for (size_t done = 0; done < length;) {
    size_t size = sizeof(uint64_t);
    while (reinterpret_cast<uintptr_t>(to + done) % size != 0 || size > length - done) size /= 2;
    const bool stored = size == 8   ? store_if<uint64_t>(permission, to + done, from + done)
                        : size == 4 ? store_if<uint32_t>(permission, to + done, from + done)
                        : size == 2 ? store_if<uint16_t>(permission, to + done, from + done)
                                    : store_if<uint8_t>(permission, to + done, from + done);
    if (!stored) return false;
    done += size;
  }
  return true;
}

}  // namespace shm

#else

namespace shm {

bool has_restartable_copies() noexcept { return false; }
bool copy_if(Permission, std::byte*, const std::byte*, size_t) noexcept { return false; }
bool copy_tail_if(Permission, std::byte*, const std::byte*, size_t) noexcept { return false; }

}  // namespace shm

#endif
