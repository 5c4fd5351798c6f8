#include "dapltest/command.hpp"

#include <algorithm>
#include <cinttypes>
#include <span>

#include "dapltest/report.hpp"

namespace dapltest {
namespace {

void check_range(const char* what, uint64_t value, uint64_t least, uint64_t most) {
  if (value >= least && value <= most) return;
  throw BadCommand(
      text("%s must be from %" PRIu64 " to %" PRIu64 ", not %" PRIu64, what, least, most, value));
}

void check_shape(Shape shape) { check_range("num_segs", shape.segments, 1, kMaxSegments); }

void check_load(const Load& load) {
  check_range("iterations", load.iterations, 1, UINT32_MAX);
  check_range("threads", load.threads, 1, kMaxThreads);
  check_range("endpoints per thread", load.endpoints, 1, kMaxConnections / load.threads);
}

bool is_send_by(const Operation& operation, bool server) noexcept {
  return operation.transfer == Transfer::kSend && operation.by_server == server;
}

void check_pairs(std::span<const Operation> operations) {
  for (size_t index = 0; index < operations.size(); ++index) {
    if (!operations[index].paired) continue;
    const Operation& first = operations[index++];
    if (!is_send_by(first, false) || index == operations.size() || !operations[index].paired ||
        !is_send_by(operations[index], true)) {
      throw BadCommand("-f goes on a client SR and on the server SR right after it");
    }
  }
}

void check_test(const TransactionTest& test) {
  check_load(test.load);
  const std::span operations(test.operations);
  check_range("the number of operations", operations.size(), 1, kMaxOperations);
  for (const Operation& operation : operations) {
    check_range("the transfer type", static_cast<uint32_t>(operation.transfer), 0, 2);
    check_shape(operation.shape);
  }
  check_pairs(operations);

  // Messages both ways are all that keeps the two sides in step.
  for (const bool server : {false, true}) {
    if (std::none_of(operations.begin(), operations.end(),
                     [&](const Operation& operation) { return is_send_by(operation, server); })) {
      throw BadCommand("a transaction needs both a client SR and a server SR");
    }
  }
  if (test.validate) {
    constexpr size_t kCount = TransactionTest::kValidationOperations;
    const auto last = operations.last(std::min(kCount, operations.size()));
    if (last.size() < kCount || !is_send_by(last[0], true) || !is_send_by(last[1], false) ||
        !is_send_by(last[2], true)) {
      throw BadCommand("a validated transaction must end in server SR, client SR, server SR");
    }
  }
}

void check_test(const PerformanceTest& test) {
  check_range("iterations", test.iterations, 1, UINT32_MAX);
  check_range("the pipeline length", test.depth, 1, UINT32_MAX);
  if (test.transfer != Transfer::kRead && test.transfer != Transfer::kWrite) {
    throw BadCommand("the performance test takes RR or RW");
  }
  check_shape(test.shape);
}

void check_test(const SrqTest& test) {
  check_load(test.load);
  check_range("the SRQ depth", test.depth, SrqTest::kLeastDepth, INT32_MAX);
  check_range("seg_size", test.shape.segment_size, 1, UINT32_MAX);
  check_shape(test.shape);
}

void check_test(const QuitTest&) {}

std::string describe(Shape shape) {
  return text("%" PRIu64 " %u", shape.segment_size, shape.segments);
}

std::string describe(const Load& load) {
  return text("-i %u -t %u -w %u%s", load.iterations, load.threads, load.endpoints,
              load.poll ? " -P" : "");
}

std::string describe_test(const TransactionTest& test) {
  std::string line = "transaction test " + describe(test.load);
  if (test.validate) line += " -V";
  if (test.use_rsp) line += " -r";
  if (test.use_cno) line += " -Q";
  for (const Operation& operation : test.operations) line.append(" ").append(describe(operation));
  return line;
}

std::string describe_test(const PerformanceTest& test) {
  return text("performance test -i %u -p %u -m %c %s %s", test.iterations, test.depth,
              test.poll ? 'p' : 'b', name_of(test.transfer), describe(test.shape).c_str());
}

std::string describe_test(const SrqTest& test) {
  return text("SRQ test %s -p %u %s", describe(test.load).c_str(), test.depth,
              describe(test.shape).c_str());
}

std::string describe_test(const QuitTest&) { return "quit"; }

}  // namespace

void check_request(const Request& request) {
  std::visit([](const auto& test) { check_test(test); }, request);
}

void check_limit(const char* what, uint64_t value, uint64_t limit, const char* limit_name) {
  if (value <= limit) return;
  throw Failure(
      text("%s %" PRIu64 " is over the adapter's %s of %" PRIu64, what, value, limit_name, limit));
}

const char* name_of(Transfer transfer) noexcept {
  if (transfer == Transfer::kSend) return "SR";
  return transfer == Transfer::kRead ? "RR" : "RW";
}

std::string describe(const Operation& operation) {
  return text("%s %s %s%s", operation.by_server ? "server" : "client", name_of(operation.transfer),
              describe(operation.shape).c_str(), operation.paired ? " -f" : "");
}

std::string describe(const Request& request) {
  return std::visit([](const auto& test) { return describe_test(test); }, request);
}

}  // namespace dapltest
