// Everything that a test of the DAT API needs.
#pragma once

#include <dat/udat.h>

#include "test/support/catch.hpp"
#include "test/support/pair.hpp"
#include "test/support/srq_farm.hpp"
#include "test/support/status.hpp"
#include "test/support/task.hpp"
#include "test/support/timing.hpp"
