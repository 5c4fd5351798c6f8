// The key table and its cipher.
#include "test/support/catch.hpp"
#include "test/support/dice.hpp"
#include "test/tavor/rig.hpp"

namespace tavor::rig {
namespace {

TEST_CASE("the cipher gives the published test vector of Speck32/64") {
  const KeyCipher cipher(0x1918'1110'0908'0100);
  CHECK(cipher.encrypt(0x6574'694c) == 0xa868'42f2);
  CHECK(cipher.decrypt(0xa868'42f2) == 0x6574'694c);
}

TEST_CASE("decryption undoes encryption under any secret") {
  test::Dice dice(1);
  for (int i = 0; i < 1000; ++i) {
    const KeyCipher cipher(dice.roll());
    const auto block = static_cast<uint32_t>(dice.roll());
    REQUIRE(cipher.decrypt(cipher.encrypt(block)) == block);
  }
}

TEST_CASE("a remote key opens only its own bytes and rights and domain") {
  Bench b;
  std::byte memory[64];
  const Region region = b.adapter.enroll(memory, kRemoteRead);
  const uint64_t start = region.grant().address;
  const auto read = [&](uint64_t address, uint64_t length) {
    return b.ep->check_remote(region.remote_key, address, length, kRemoteRead);
  };
  CHECK(read(start, 64) == Denial::kNone);
  CHECK(read(start + 64, 0) == Denial::kNone);
  CHECK(read(start - 1, 1) == Denial::kOutOfBounds);
  CHECK(read(start + 1, 64) == Denial::kOutOfBounds);
  CHECK(read(start + 8, UINT64_MAX) == Denial::kOutOfBounds);
  CHECK(b.ep->check_remote(region.remote_key, start, 1, kRemoteWrite) == Denial::kNoRight);
  CHECK(b.ep->check_remote(0, start, 1, kRemoteRead) == Denial::kUnknownKey);
  CHECK(b.adapter.enroll(memory).remote_key == 0);

  Domain other = b.adapter.transport.make_domain();
  b.ep->configure({.domain = &other});
  CHECK(read(start, 1) == Denial::kOtherDomain);
}

TEST_CASE("a freed key stays stale while its slot is used again and again") {
  Adapter adapter;
  KeyTable& keys = adapter.transport.keys();
  std::byte memory[1];
  const auto short_lived = [&] {
    const Region region = adapter.enroll(memory, kRemoteWrite);
    REQUIRE(keys.remote().find(region.remote_key) == &region.grant());
    return std::pair(region.key(), region.remote_key);
  };
  const auto [stale, stale_remote] = short_lived();
  unsigned reuses = 0;
  for (uint32_t i = 0; i < 4 * KeyTable::kResting; ++i) {
    const Region region = adapter.enroll(memory, kRemoteWrite);
    reuses += &region.grant() == &keys.slot(stale);
    REQUIRE(keys.slot(stale).key != stale);
    REQUIRE(keys.remote().find(stale_remote) == nullptr);
  }
  CHECK(reuses == 3);
}

TEST_CASE("posted work touches no memory once its key has died") {
  Bench b;
  std::array<std::byte, 32> memory{};
  const Region kept = b.adapter.enroll(memory);
  {
    const Region freed = b.adapter.enroll(memory);
    post_receive(b.ep->receives(), 0, {segment_of(freed, 0, 16)});
    b.ep->post({.segments = {segment_of(kept, 0, 16), segment_of(freed, 16, 16)}});
  }
  std::array<std::byte, 32> bytes{};
  bytes.fill(std::byte{1});
  CHECK(!b.ep->scatter(*b.ep->claim_receive(), 0, std::span(bytes).first(16), true));
  CHECK(memory == decltype(memory){});
  CHECK(b.ep->gather(*b.ep->next_request(), 0, bytes.data(), 16));
  CHECK(!b.ep->gather(*b.ep->next_request(), 0, bytes.data(), 17));
}

}  // namespace
}  // namespace tavor::rig
