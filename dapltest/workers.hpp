// The threads of one test.
#pragma once

#include <cstdint>
#include <functional>

#include "dapltest/patience.hpp"

namespace dapltest {

/// Runs `work` once for each index, each on its own thread. The first failure cancels the others,
/// and is thrown when all have ended. Returns the longest of the times that `work` returned.
Seconds run_workers(uint32_t count, Patience& patience,
                    const std::function<Seconds(uint32_t)>& work);

}  // namespace dapltest
