// Payloads that stay in the sender's own buffer, from where the kernel copies them for the reader.
//
// The reader makes the call, so no peer ever writes our memory, and ending a loan waits for nobody.
// The same call then reads a *voucher* from the sender's private memory. If that is still the
// loan's, the bytes before it were read in time, and from the right process.
#pragma once

#include <sys/types.h>

#include "base/list.hpp"
#include "base/random.hpp"
#include "provider/memory/copy.hpp"
#include "provider/shm/layout.hpp"

namespace shm {

/// What one record lends, so that one system call pulls it all: parts of one kind, each of which
/// but the last ends its message.
class Loans {
 public:
  /// False if it does not belong with the others.
  bool add(const Loan& loan) noexcept;
  /// The same for all that a peer has written.
  bool add(provider::Bytes payload) noexcept;

  uint64_t& voucher() noexcept { return record_.voucher; }
  std::span<const Loan> all() const noexcept { return {record_.loans.data(), count_}; }
  provider::Bytes payload() const noexcept {
    return std::as_bytes(std::span(&record_, 1)).first(sizeof record_.voucher + all().size_bytes());
  }

 private:
  struct {
    uint64_t voucher;
    std::array<Loan, kMostLoans> loans;
  } record_;
  uint32_t count_ = 0;
  uint32_t bytes_ = 0;
};

/// The sender's side of a channel. It is in its device's list from a loan until the next recall.
class Lender : public base::ListHook<> {
 public:
  Lender(Control& ours, const Control& theirs) noexcept;
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;
  ~Lender() { recall(); }

  bool can_lend() const noexcept { return theirs_.borrows.load(std::memory_order_relaxed); }
  /// Gives them their voucher.
  void lend(Loans& loans, base::List<Lender>& list) noexcept;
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

  /// Copies each loan to its place, but for its tail, which goes to `tails`. If that fails, none of
  /// the peer's bytes stay.
  bool pull(uint64_t voucher, std::span<const Loan> loans, std::byte* const* places,
            Tail* tails) noexcept;

 private:
  Control& ours_;
  const Control& theirs_;
  pid_t peer_;
};

}  // namespace shm
