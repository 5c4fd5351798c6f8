// Payloads that stay in the sender's own buffer, from where the kernel copies them for the reader.
//
// The reader makes the call, so no peer ever writes our memory, and ending a loan waits for nobody.
// The same call then reads a *voucher* from the sender's private memory. If that is still the
// loan's, the bytes before it were read in time, and from the right process.
#pragma once

#include <sys/types.h>

#include <optional>

#include "base/list.hpp"
#include "base/random.hpp"
#include "provider/memory/copy.hpp"
#include "provider/shm/layout.hpp"

namespace shm {

/// The sender's side of a channel. It is in its device's list from a loan until the next recall.
class Lender : public base::ListHook<> {
 public:
  Lender(Control& ours, const Control& theirs) noexcept;
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;
  ~Lender() { recall(); }

  bool can_lend() const noexcept { return theirs_.borrows.load(std::memory_order_relaxed); }
  /// Returns the voucher.
  uint64_t lend(provider::Bytes bytes, base::List<Lender>& list) noexcept;
  /// From here on the peer gets nothing out of any loan so far, and declines them.
  void recall() noexcept;

 private:
  Control& ours_;
  const Control& theirs_;
  std::atomic<uint64_t> voucher_{base::random_word()};
};

/// The reader's side.
class Borrower {
 public:
  using Tail = std::array<std::byte, memory::kTail>;

  /// `peer` is 0 if it is not to be borrowed from.
  Borrower(Control& ours, const Control& theirs, pid_t peer) noexcept;

  /// Copies all but the tail to `to`, and returns that. If it fails, none of the peer's bytes stay.
  std::optional<Tail> pull(const Loan& loan, std::byte* to) noexcept;

 private:
  Control& ours_;
  const Control& theirs_;
  pid_t peer_;
};

}  // namespace shm
