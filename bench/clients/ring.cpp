// The machine's limit for shared memory: a ring each way, with no lock, check or bookkeeping.
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "bench/clients/bare.hpp"
#include "bench/driver/client.hpp"

namespace bench {
namespace {

using Copy = void (*)(std::byte* to, const std::byte* from, size_t size);

void copy_plainly(std::byte* to, const std::byte* from, size_t size) {
  std::memcpy(to, from, size);
}

#if defined(__x86_64__)
template <bool kPastCache>
[[gnu::target("avx2")]] void copy_vectors(std::byte* to, const std::byte* from, size_t size) {
  size_t done = -reinterpret_cast<uintptr_t>(to) % 32;
  if (size < done + 64) return copy_plainly(to, from, size);
  if (done != 0) std::memcpy(to, from, 32);
  for (; done + 64 <= size; done += 64) {
    const auto* source = reinterpret_cast<const __m256i*>(from + done);
    auto* sink = reinterpret_cast<__m256i*>(to + done);
    const __m256i low = _mm256_loadu_si256(source);
    const __m256i high = _mm256_loadu_si256(source + 1);
    kPastCache ? _mm256_stream_si256(sink, low) : _mm256_store_si256(sink, low);
    kPastCache ? _mm256_stream_si256(sink + 1, high) : _mm256_store_si256(sink + 1, high);
  }
  if (done != size) std::memcpy(to + done, from + done, size - done);
  if (kPastCache) _mm_sfence();
}

void copy_string(std::byte* to, const std::byte* from, size_t size) {
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

Copy copy_named(const std::string& name) {
  if (name == "string") return copy_string;
  if (!__builtin_cpu_supports("avx2")) return copy_plainly;
  return name == "stream" ? copy_vectors<true> : copy_vectors<false>;
}
#else
Copy copy_named(const std::string&) { return copy_plainly; }
#endif

class Ring : public Bare {
 public:
  Ring(Team& team, const Setup& setup)
      : Bare(team),
        out_(lane(team.rank())),
        in_(lane(1 - team.rank())),
        copy_in_(copy_named(setup.copy)),
        copy_out_(copy_named(setup.copy == "string" ? "string" : "vector")),
        waits_(setup.waits),
        bulk_(setup.ring << 10) {
    require(std::has_single_bit(bulk_), "ring must be a power of two");
    require(!setup.tcp(), "the bare ring is shared memory; bench-socket is the limit for TCP");
    std::memset(out_.bulk, 0, sizeof out_.bulk);  // Takes the page faults now.
  }

  void send(size_t, const Region&, Bytes bytes, Report) {
    while (!bytes.empty()) {
      const Bytes piece = bytes.first(std::min(bytes.size(), kPiece));
      bytes = bytes.subspan(piece.size());
      const size_t start = written_.place(piece.size(), bulk_);
      while (written_.slots - freed_.slots > kSlots || written_.bulk - freed_.bulk > bulk_) {
        relax();
        freed_ = {out_.slots_read.load(std::memory_order_acquire),
                  out_.bulk_read.load(std::memory_order_acquire)};
      }
      Slot& slot = out_.slots[written_.slots % kSlots];
      piece.size() <= kInline ? copy(slot.bytes, piece.data(), piece.size())
                              : copy_in_(out_.bulk + start, piece.data(), piece.size());
      slot.number.store(written_.slots, std::memory_order_release);
    }
    ++finished;
    if (waits_) wake();
  }

  bool poll() {
    const Slot& slot = in_.slots[(read_.slots + 1) % kSlots];
    if (slot.number.load(std::memory_order_acquire) != read_.slots + 1 || posted_.empty()) {
      return false;
    }
    const Bytes piece = unfilled().first(std::min(unfilled().size(), kPiece));
    const size_t start = read_.place(piece.size(), bulk_);
    piece.size() <= kInline ? copy(piece.data(), slot.bytes, piece.size())
                            : copy_out_(piece.data(), in_.bulk + start, piece.size());
    advance(piece.size());
    if (read_.slots - told_.slots >= kSlots / 4 || read_.bulk - told_.bulk >= bulk_ / 8) {
      told_ = read_;
      in_.slots_read.store(read_.slots, std::memory_order_release);
      in_.bulk_read.store(read_.bulk, std::memory_order_release);
    }
    return true;
  }

  void wait() {
    if (spin_briefly([this] { return poll(); })) return;
    in_.sleeping.store(1);
    std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with the fence in wake.
    if (!poll()) syscall(SYS_futex, &in_.sleeping, FUTEX_WAIT, 1, nullptr);
    in_.sleeping.store(0, std::memory_order_relaxed);
  }

 private:
  static constexpr size_t kInline = kCacheLine - 8;
  static constexpr size_t kSlots = 512;
  static constexpr size_t kPiece = 16 << 10;
  static constexpr size_t kMostBulk = 2 << 20;

  struct alignas(kCacheLine) Slot {
    std::byte bytes[kInline];
    std::atomic<uint64_t> number;
  };

  struct Lane {
    // A piece runs past the end, and never wraps.
    alignas(kPage) std::byte bulk[kMostBulk + kPiece];
    Slot slots[kSlots];
    alignas(2 * kCacheLine) std::atomic<uint64_t> slots_read;
    std::atomic<uint64_t> bulk_read;
    alignas(2 * kCacheLine) std::atomic<uint32_t> sleeping;
  };

  struct Position {
    uint64_t slots = 0;
    uint64_t bulk = 0;

    /// Moves past a piece, and returns where in the bulk buffer it goes unless it fits its slot.
    size_t place(size_t size, size_t room) {
      ++slots;
      const size_t start = bulk & (room - 1);
      if (size > kInline) bulk += std::min(round_up(size, kCacheLine), room - start);
      return start;
    }
  };

  Lane& lane(size_t writer) { return reinterpret_cast<Lane*>(share_of(2).data())[writer]; }

  void wake() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (out_.sleeping.load(std::memory_order_relaxed) == 0) return;
    out_.sleeping.store(0);
    syscall(SYS_futex, &out_.sleeping, FUTEX_WAKE, 1);
  }

  Lane& out_;
  Lane& in_;
  const Copy copy_in_;
  const Copy copy_out_;
  const bool waits_;
  const size_t bulk_;
  Position written_, freed_;  // Of out_.
  Position read_, told_;      // Of in_.
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_client<bench::Ring>(argc, argv); }
