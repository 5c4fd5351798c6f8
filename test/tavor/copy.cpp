// The copy routines at every alignment, and scattering with them.
#include "test/support/catch.hpp"
#include "test/support/dice.hpp"
#include "test/support/timing.hpp"
#include "test/tavor/rig.hpp"

namespace tavor::rig {
namespace {

using Copy = void (*)(std::byte*, const std::byte*, size_t);

constexpr size_t kRoom = 8192;

struct Pages {
  Pages() {
    test::Dice dice(1);
    for (std::byte& byte : source) byte = static_cast<std::byte>(dice.between(1, 255));
  }
  /// Throws unless exactly those bytes are copied.
  void check(Copy copy, size_t to, size_t from, size_t length) {
    copy(&target[base::kCacheLine + to], &source[from], length);
    const bool copied = std::memcmp(&target[base::kCacheLine + to], &source[from], length) == 0;
    std::memset(&target[base::kCacheLine + to], 0, length);
    if (!copied || std::memcmp(target, zeroes, length + 3 * base::kCacheLine) != 0) {
      FAIL(length << " bytes from offset " << from << " to offset " << to);
    }
  }

  alignas(base::kCacheLine) std::byte source[kRoom];
  alignas(base::kCacheLine) std::byte target[kRoom]{};
  std::byte zeroes[kRoom]{};
};

TEST_CASE_METHOD(Pages, "every copy routine is exact at every alignment") {
  const Copy routines[] = {
      [](std::byte* to, const std::byte* from, size_t length) { memory::copy(to, from, length); },
      [](std::byte* to, const std::byte* from, size_t length) {
        memory::copy_last(to, from, length);
      },
      memory::copy_long,
      memory::copy_streaming,
      memory::copy_by_string,
      memory::copy_by_libc};
  const size_t routine = GENERATE(range(0, 6));
  CAPTURE(routine);
  const size_t stride = base::kCacheLine / test::scaled(base::kCacheLine);
  for (size_t to = 0; to < base::kCacheLine; ++to) {
    for (size_t length = 0; length < 600; ++length)
      check(routines[routine], to, length % 7, length);
    for (size_t from = 0; from < base::kCacheLine; from += stride) {
      for (const size_t length : {8, 33, 65, 300, 1025}) check(routines[routine], to, from, length);
    }
    check(routines[routine], to, 0, 4096 + to);
  }
}

TEST_CASE_METHOD(Pages, "bytes are scattered and gathered across any cut of their segments") {
  constexpr uint32_t kLength = 24;
  Bench b;
  const memory::Region region = b.adapter.enroll(target);
  for (uint32_t cut = 1; cut < kLength; ++cut) {
    for (uint32_t first = 0; first <= kLength - memory::kTail; ++first) {
      CAPTURE(cut, first);
      std::memset(target, 0, 128);
      post_receive(b.ep->receives(), 0,
                   {segment_of(region, 64, cut), segment_of(region, 0, kLength - cut)});
      const Entry& entry = *b.ep->claim_receive();
      REQUIRE(b.ep->scatter(entry, 0, {source, first}, false));
      REQUIRE(b.ep->scatter(entry, first, {source + first, kLength - first}, true));
      REQUIRE(std::memcmp(target + 64, source, cut) == 0);
      REQUIRE(std::memcmp(target, source + cut, kLength - cut) == 0);
      REQUIRE(std::count(target, target + 128, std::byte{}) == 128 - kLength);

      std::byte gathered[kLength];
      REQUIRE(b.ep->gather(entry, first, gathered, kLength - first));
      REQUIRE(std::memcmp(gathered, source + first, kLength - first) == 0);
      b.link.deliver();
      b.cq.poll();
    }
  }
}

}  // namespace
}  // namespace tavor::rig
