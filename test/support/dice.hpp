// Seeded choices that are the same with every standard library.
#pragma once

#include <cstdint>

namespace test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  std::uint64_t roll() {
    std::uint64_t word = state_ += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
  }
  std::uint32_t below(std::uint64_t limit) { return static_cast<std::uint32_t>(roll() % limit); }
  std::uint32_t between(std::uint32_t least, std::uint32_t most) {
    return least + below(std::uint64_t{most} - least + 1);
  }
  bool one_in(std::uint32_t odds) { return below(odds) == 0; }
  template <class Sequence>
  auto& pick(Sequence& items) {
    return items[below(items.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace test
