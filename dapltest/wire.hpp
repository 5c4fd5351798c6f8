// The messages of the control protocol, as pure functions of bytes.
//
// The dialect is that of OpenFabrics dapltest for DAT 1.2: a client sends a hello and a command,
// and the server answers. That program ignores the second half of each message and leaves stale
// bytes there. Ours puts a signature there, and when both sides show one the session is "extended":
// the answer can give a reason for refusal, data follows Pattern::positional, a transaction ends
// with a message each way, and the server sends a verdict when the test is over.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>

#include "dapltest/command.hpp"

namespace dapltest {

using Message = std::array<std::byte, 8192>;

Message encode_hello(const Request& request);
Message encode_command(const Request& request, const Options& options);

bool hello_is_extended(const Message& hello);
/// Throws unless the two messages describe a test that can run.
Request decode_request(const Message& hello, const Message& command);

/// The server's answer to a command, and also the form of its verdict.
struct Answer {
  uint32_t first_qualifier = 0;
  bool extended = true;
  bool failed = false;
  std::string remark;
};

Message encode_answer(Answer answer);
Answer decode_answer(const Message& message);

/// Tells a peer where the target of an RDMA lies. The length is not sent.
constexpr size_t kMemoryEntrySize = 12;
void encode_memory_entry(DAT_RMR_TRIPLET target, std::span<std::byte> out);
DAT_RMR_TRIPLET decode_memory_entry(std::span<const std::byte> in, uint64_t length);

}  // namespace dapltest
