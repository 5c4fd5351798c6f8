// The registry when memory or descriptors run out. A program of its own: it replaces operator new.
#include <sys/resource.h>

#include <cstdlib>
#include <new>
#include <utility>

#include "test/registry/sandbox.hpp"
#include "test/support/child.hpp"

namespace {

/// Counts down; the allocation that finds zero fails.
long allocations_left = -1;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  void* memory = allocations_left-- == 0 ? nullptr : std::malloc(size + 1);
  if (!memory) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace test {
namespace {

constexpr char kName[] = "a-name-too-long-for-a-short-string";

/// Fails each allocation of `call` in turn, each in a new process, until the call gets through.
void fail_each_allocation(const std::string& conf, const std::function<DAT_RETURN()>& call) {
  with_conf(conf, [&] {
    long failures = 0;
    for (bool failed = true; failed; ++failures) {
      Child child([&](const Channel& parent) {
        allocations_left = failures;
        const DAT_RETURN result = call();
        const bool injected = std::exchange(allocations_left, -1) < 0;
        parent.put(injected);
        CAPTURE(failures);
        CHECK(DAT_GET_TYPE(result) == (injected ? DAT_INSUFFICIENT_RESOURCES : DAT_SUCCESS));
        const Lines calls = journal();
        if (!injected) return;
        CHECK((calls.empty() || calls.back() == "unload"));
        CHECK(call() == DAT_SUCCESS);
        journal();
      });
      failed = child.get<bool>();
      child.join();
    }
    CHECK(failures > 1);
  });
}

DAT_RETURN list_one() {
  DAT_PROVIDER_INFO info;
  DAT_PROVIDER_INFO* pointer = &info;
  DAT_COUNT count = 0;
  return dat_registry_list_providers(1, &count, &pointer);
}

TEST_CASE("each failed allocation of an open is refused and changes nothing", "[GEN-5][PRV-4]") {
  fail_each_allocation("a bad line\n" + line(kName), [] { return open(kName).result; });
}

TEST_CASE("each failed allocation of a listing is refused and changes nothing", "[GEN-5]") {
  fail_each_allocation(line(kName), list_one);
  fail_each_allocation("", list_one);
}

TEST_CASE("a close needs no memory", "[IA-6]") {
  with_conf(line(kName), [] {
    DAT_IA_HANDLE ia = open(kName).ia;
    allocations_left = 0;
    const DAT_RETURN result = dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG);
    CHECK(std::exchange(allocations_left, -1) == 0);
    CHECK(result == DAT_SUCCESS);
  });
}

DAT_RETURN without_descriptors(const std::function<DAT_RETURN()>& call) {
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const DAT_RETURN result = call();
  setrlimit(RLIMIT_NOFILE, &usual);
  return DAT_GET_TYPE(result);
}

TEST_CASE("a lack of descriptors is not taken for a missing file or library", "[GEN-5]") {
  with_conf(line(kName, "data"), [] {
    const auto attempt = [] { return open(kName).result; };
    CHECK(without_descriptors(attempt) == DAT_INSUFFICIENT_RESOURCES);
    CHECK(listed() == Lines{kName});
    CHECK(without_descriptors(attempt) == DAT_INSUFFICIENT_RESOURCES);
    CHECK(served(kName) == "data");
  });
  with_conf("", [] {
    CHECK(list_one() == DAT_SUCCESS);
    CHECK(without_descriptors(list_one) == DAT_INSUFFICIENT_RESOURCES);
    CHECK(without_descriptors([] { return open("local").result; }) == DAT_INSUFFICIENT_RESOURCES);
  });
}

}  // namespace
}  // namespace test
