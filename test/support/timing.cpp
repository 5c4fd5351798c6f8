#include "test/support/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace test {
namespace {

unsigned knob(const char* name, long most) {
  const char* text = std::getenv(name);
  return text ? std::clamp(std::strtol(text, nullptr, 10), 1L, most) : 1;
}

std::uint64_t now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(time).count();
}

}  // namespace

unsigned patience() {
  static const unsigned factor = knob("UDAPL_TEST_PATIENCE", 100);
  return factor;
}

std::size_t scaled(std::size_t count, std::size_t least) {
  static const unsigned divisor = knob("UDAPL_TEST_SHRINK", 1'000'000);
  return std::max(count / divisor, least);
}

Microseconds deadline() { return 10'000 * kMillisecond * patience(); }

Microseconds moment() { return 20 * kMillisecond * patience(); }

Stopwatch::Stopwatch() : start_(now()) {}

std::uint64_t Stopwatch::elapsed() const { return now() - start_; }

void sleep_for(Microseconds time) { std::this_thread::sleep_for(std::chrono::microseconds(time)); }

void eventually(const std::function<bool()>& condition, Where where) {
  const Stopwatch watch;
  for (Microseconds pause = 10; !condition(); pause = std::min(2 * pause, kMillisecond)) {
    if (watch.expired()) fail("the condition never came true", where);
    sleep_for(pause);
  }
}

}  // namespace test
