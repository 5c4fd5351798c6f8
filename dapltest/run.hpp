// One entry point for each thing that dapltest can be asked to do. Each throws if it fails.
#pragma once

#include "dapltest/command.hpp"

namespace dapltest {

void run(const Options& options, const Serve& serve);
void run(const Options& options, const Request& request);
void run(const Options& options, const LimitTest& test);
void run(const Options& options, const FunctionTest& test);

}  // namespace dapltest
