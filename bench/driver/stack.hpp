// What the driver needs from a library. Each client implements it once; the loops are templates,
// so no client pays for a call that the library does not make itself.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string>

#include "bench/driver/failure.hpp"
#include "bench/driver/options.hpp"
#include "bench/driver/payload.hpp"
#include "bench/driver/team.hpp"

namespace bench {

/// When the driver must learn that a send, write or read is over.
enum class Report {
  kLater,   ///< With a later one on the same link.
  kSoon,    ///< Once the local buffer is free.
  kPlaced,  ///< Once this write and those before it are in the target's memory.
};

/// Running totals, which a stack raises as it learns of completions.
struct Tally {
  uint64_t finished = 0;  ///< Sends, writes and reads.
  uint64_t received = 0;
  uint64_t received_bytes = 0;

  void count_receive(size_t length) {
    ++received;
    received_bytes += length;
  }
};

template <class S>
concept Stack = std::derived_from<S, Tally> && std::constructible_from<S, Team&, const Setup&> &&
    requires(S stack, typename S::Region region, size_t link, size_t number, Bytes bytes,
             Report report) {
  { S::version() } -> std::convertible_to<std::string>;
  // Called by all: makes `number` more links to each other process.
  stack.connect(number);
  // A region registers the caller's bytes, or allocates `number` that the peer can map.
  typename S::Region;
  requires std::constructible_from<typename S::Region, S&, Bytes>;
  requires std::constructible_from<typename S::Region, S&, size_t>;
  { region.bytes() } -> std::same_as<Bytes>;
  // Called by both: writes and reads, on link 0, now go to offsets in the peer's region.
  stack.expose(region);
  stack.receive(link, region, bytes);
  stack.send(link, region, bytes, report);
  stack.write(region, bytes, number, report);
  stack.read(region, bytes, number, report);
  // Updates the tally. Polling says whether it found anything; waiting blocks until it may have.
  { stack.poll() } -> std::same_as<bool>;
  stack.wait();
};

/// What a branch has in common with the stack that it comes from.
enum class Sharing { kAdapter, kConnectionEvents };

/// A stack that can give another thread a branch: links and completions of its own.
template <class S>
concept ThreadedStack = Stack<S> && std::constructible_from<S, S&, Sharing> && requires(S stack) {
  // Makes links 0 and 1, which are the two ends of one connection.
  stack.connect_to_self();
};

/// A stack that has atomics and immediate data, if its set-up is `extended`.
template <class S>
concept ExtendedStack = Stack<S> &&
    requires(S stack, typename S::Region region, Bytes bytes, size_t offset, Report report) {
  // Adds 1 to the peer's word, and fetches the old value into `bytes`.
  stack.add(region, bytes, offset, report);
  // A write that then counts as a receive of the peer's, who has called expect_immediate().
  stack.write_immediate(region, bytes, offset, report);
  stack.expect_immediate(region);
};

/// Receive buffers in posting order, for a stack that has no such queue of its own.
class PostedReceives {
 public:
  bool empty() const { return head_ == tail_; }
  size_t size() const { return tail_ - head_; }
  Bytes operator[](size_t n) const { return buffers_[(head_ + n) % kMaxDepth]; }
  Bytes front() const { return (*this)[0]; }
  void push(Bytes buffer) { buffers_[tail_++ % kMaxDepth] = buffer; }
  void pop() { ++head_; }

 private:
  std::array<Bytes, kMaxDepth> buffers_;
  size_t head_ = 0;
  size_t tail_ = 0;
};

}  // namespace bench
