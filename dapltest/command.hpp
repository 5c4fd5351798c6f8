// What each test is asked to do, and the rules that a description must keep.
#pragma once

#include <dat/udat.h>

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace dapltest {

constexpr uint32_t kMaxOperations = 100;
constexpr uint32_t kMaxThreads = 256;
constexpr uint32_t kMaxConnections = 16384;
constexpr uint32_t kMaxSegments = 256;

/// The values are those of the control protocol.
enum class Transfer : uint32_t { kRead = 0, kWrite = 1, kSend = 2 };

struct Shape {
  uint64_t segment_size = 4096;
  uint32_t segments = 1;

  uint64_t bytes() const noexcept { return segment_size * segments; }
  /// The same bytes in one piece, as the target of an RDMA holds them.
  Shape contiguous() const noexcept { return {bytes(), 1}; }
};

struct Operation {
  bool by_server = false;
  Transfer transfer = Transfer::kSend;
  Shape shape;
  /// -f: the client reaps its send only together with the server's reply.
  bool paired = false;
};

/// What the tests with many connections have in common.
struct Load {
  uint32_t iterations = 1000;
  uint32_t threads = 1;
  uint32_t endpoints = 1;  // Per thread.
  bool poll = false;

  uint32_t connections() const noexcept { return threads * endpoints; }
};

struct TransactionTest {
  /// With `validate`, the list ends in this many messages, between which data is checked.
  static constexpr size_t kValidationOperations = 3;

  Load load;
  bool validate = false;
  bool use_rsp = false;
  bool use_cno = false;
  std::vector<Operation> operations;
};

struct PerformanceTest {
  uint32_t iterations = 1000;
  uint32_t depth = UINT32_MAX;
  bool poll = false;
  bool use_rsp = false;
  Transfer transfer = Transfer::kWrite;
  Shape shape;
};

struct SrqTest {
  static constexpr uint32_t kLeastDepth = 16;

  Load load{.endpoints = 64};
  uint32_t depth = 256;
  Shape shape;
};

struct QuitTest {};

/// A test that a client runs with a server.
using Request = std::variant<TransactionTest, PerformanceTest, SrqTest, QuitTest>;

struct Serve {};

struct LimitTest {
  uint32_t most = 1000;
  uint32_t width = 1;
  std::vector<std::string> kinds;  // Empty means all.
};

struct FunctionTest {
  std::string group;            // Empty means all.
  std::vector<uint32_t> cases;  // Likewise.
};

struct Options {
  std::string adapter;
  std::string server;
  uint32_t qualifier = 45278;
  DAT_QOS qos = DAT_QOS_BEST_EFFORT;
  uint32_t wait_seconds = 60;
  bool debug = false;
};

struct Command {
  Options options;
  std::variant<Serve, Request, LimitTest, FunctionTest> action;
};

/// Throws BadCommand unless the test could run on some adapter.
void check_request(const Request& request);

/// Throws a Failure that names an adapter's limit, if `value` is over it.
void check_limit(const char* what, uint64_t value, uint64_t limit, const char* limit_name);

const char* name_of(Transfer transfer) noexcept;
std::string describe(const Operation& operation);
std::string describe(const Request& request);

}  // namespace dapltest
