#include "udapl/handle.hpp"

#include <pthread.h>

#include <array>
#include <new>
#include <numeric>
#include <utility>

#include "base/fd.hpp"
#include "udapl/calls/calls.hpp"

namespace udapl {
namespace {

// A freed handle rests while this many others are freed.
constexpr size_t kResting = 1024;

struct Pool {
  Header* oldest = nullptr;
  Header* newest = nullptr;
  size_t size = 0;
};

std::array<Pool, kHandleKinds> pools;  // Under Fd::hold_forks(), so that a child finds them whole.

[[gnu::constructor]] void install_fork_handler() {
  pthread_atfork(nullptr, nullptr, [] {
    for (uint32_t& tag : live_tags) tag += kHandleKinds;
  });
}

Header* take_rested(Pool& pool) noexcept {
  const auto no_fork = base::Fd::hold_forks();
  if (pool.size <= kResting) return nullptr;
  --pool.size;
  return std::exchange(pool.oldest, pool.oldest->next_free);
}

}  // namespace

constinit std::array<uint32_t, kHandleKinds> live_tags = [] {
  std::array<uint32_t, kHandleKinds> tags{};
  std::iota(tags.begin(), tags.end(), 0xda712000);
  return tags;
}();

void* allocate_object(DAT_HANDLE_TYPE kind, size_t size) {
  Header* header = take_rested(pools[kind]);
  if (!header) header = new (::operator new(sizeof(Header) + size)) Header{&provider_table()};
  header->context = {};
  header->tag.store(live_tags[kind], std::memory_order_relaxed);
  return header + 1;
}

void free_object(DAT_HANDLE_TYPE kind, void* object) noexcept {
  Header* header = static_cast<Header*>(object) - 1;
  header->tag.store(0, std::memory_order_relaxed);
  header->next_free = nullptr;
  const auto no_fork = base::Fd::hold_forks();
  Pool& pool = pools[kind];
  (pool.size++ == 0 ? pool.oldest : pool.newest->next_free) = header;
  pool.newest = header;
}

}  // namespace udapl
