#include "dapltest/workers.hpp"

#include <algorithm>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace dapltest {

Seconds run_workers(uint32_t count, Patience& patience,
                    const std::function<Seconds(uint32_t)>& work) {
  std::mutex mutex;
  std::exception_ptr first_failure;
  Seconds longest{};

  const auto keep_failure = [&] {
    const std::lock_guard lock(mutex);
    if (!first_failure) first_failure = std::current_exception();
    patience.cancel();
  };
  const auto run = [&](uint32_t index) {
    try {
      const Seconds taken = work(index);
      const std::lock_guard lock(mutex);
      longest = std::max(longest, taken);
    } catch (const std::exception&) {
      keep_failure();
    }
  };

  std::vector<std::thread> threads;
  try {
    threads.reserve(count);
    for (uint32_t index = 0; index < count; ++index) threads.emplace_back(run, index);
  } catch (const std::exception&) {
    keep_failure();
  }
  for (std::thread& thread : threads) thread.join();
  if (first_failure) std::rethrow_exception(first_failure);
  return longest;
}

}  // namespace dapltest
