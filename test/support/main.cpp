// The main() of every test program. Its last line is "N passed, N failed, N skipped".
#ifdef UDAPL_CATCH2_V3
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_case_info.hpp>
#include <catch2/internal/catch_test_failure_exception.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#else
#define CATCH_CONFIG_RUNNER
#endif
#include "test/support/catch.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "test/support/timing.hpp"

namespace {

#ifdef UDAPL_CATCH2_V3
using Listener = Catch::EventListenerBase;
using AssertionEnded = void;
#else
using Listener = Catch::TestEventListenerBase;
using AssertionEnded = bool;
#endif

constexpr unsigned kHangSeconds = 180;
constexpr int kAllSkipped = 77;  // What Meson and Automake take for a skip.

struct {
  unsigned passed = 0;
  unsigned failed = 0;
  unsigned skipped = 0;
  unsigned failed_assertions = 0;
} tally;

std::string running_test;
std::string skip_reason;

/// Aborts, so that Catch2 names the test that hung.
void on_hang(int /*signal*/) {
  constexpr char kMessage[] = "the test case hangs\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage, sizeof kMessage - 1);
  std::abort();
}

class Counter : public Listener {
 public:
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo& info) override {
    running_test = info.name;
    skip_reason.clear();
    std::signal(SIGALRM, on_hang);
    alarm(kHangSeconds * test::patience());
  }

  AssertionEnded assertionEnded(const Catch::AssertionStats& stats) override {
    if (!stats.assertionResult.isOk()) ++tally.failed_assertions;
    return AssertionEnded(true);
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    alarm(0);
    if (stats.totals.assertions.failed > 0) {
      ++tally.failed;
    } else if (!skip_reason.empty()) {
      ++tally.skipped;
      std::printf("skipped: %s (%s)\n", running_test.c_str(), skip_reason.c_str());
    } else {
      ++tally.passed;
    }
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(Counter)

void test::skip(const std::string& reason) {
  skip_reason = reason;
  // Both versions take this as "leave the test case"; with no failed assertion it is no failure.
  throw Catch::TestFailureException{};
}

unsigned test::failed_assertions() { return tally.failed_assertions; }

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const int status = Catch::Session().run(argc, argv);
  if (running_test.empty()) return status;  // Only help or a listing was asked for.
  std::printf("%u passed, %u failed, %u skipped\n", tally.passed, tally.failed, tally.skipped);
  if (status != 0) return EXIT_FAILURE;
  return tally.passed == 0 ? kAllSkipped : EXIT_SUCCESS;
}
