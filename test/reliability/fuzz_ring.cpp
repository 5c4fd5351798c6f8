// libFuzzer's way into the reader of the shared rings.
#include "test/reliability/ring_trial.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  test::RingTally tally;
  test::run_ring_trial({data, size}, tally);
  return 0;
}
