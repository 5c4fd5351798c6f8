#include "provider/shm/loans.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

#include "base/log.hpp"
#include "provider/shm/ways.hpp"

namespace shm {
namespace {

constexpr size_t kSmallestPage = 4096;

/// A page that is slow to come is to hold up its owner, and not the reader.
void touch_pages(const Loan& loan) noexcept {
  const auto* const start = reinterpret_cast<const volatile std::byte*>(loan.address);
  for (size_t at = 0; at < loan.length; at += kSmallestPage) static_cast<void>(start[at]);
  static_cast<void>(start[loan.length - 1]);
}

}  // namespace

bool Loans::add(const Loan& loan) noexcept {
  if (count_ == kMostLoans || loan.length < Ways::kShortestLent ||
      loan.length > kMostLent - bytes_) {
    return false;
  }
  if (count_ > 0 && (loan.kind != all().back().kind || !(all().back().flags & kLast))) return false;
  record_.loans[count_++] = loan;
  bytes_ += loan.length;
  return true;
}

bool Loans::add(provider::Bytes payload) noexcept {
  if (payload.size() > sizeof record_ || payload.size() % sizeof(Loan) != sizeof record_.voucher) {
    return false;
  }
  std::memcpy(&record_, payload.data(), payload.size());
  // From here on the compiler may not go back to shared memory for what we check.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  while (count_ < payload.size() / sizeof(Loan)) {
    if (!add(record_.loans[count_])) return false;
  }
  return count_ > 0;
}

Lender::Lender(Control& ours, const Control& theirs) noexcept : ours_(ours), theirs_(theirs) {
  ours_.voucher = voucher_.load();
  ours_.voucher_at = reinterpret_cast<uintptr_t>(&voucher_);
}

void Lender::lend(Loans& loans, base::List<Lender>& list) noexcept {
  std::ranges::for_each(loans.all(), touch_pages);
  if (!is_linked()) list.push_back(*this);
  loans.voucher() = voucher_.load(std::memory_order_relaxed);
}

void Lender::recall() noexcept {
  unlink();
  ours_.voucher = ++voucher_;  // Both are fences, so the program can change no byte before them.
}

Borrower::Borrower(Control& ours, const Control& theirs, pid_t peer) noexcept
    : ours_(ours), theirs_(theirs), peer_(peer) {
  ours_.borrows = peer > 0;
}

bool Borrower::pull(uint64_t voucher, std::span<const Loan> loans, std::byte* const* places,
                    Tail* tails) noexcept {
  if (peer_ <= 0 || theirs_.voucher.load() != voucher) return false;
  const size_t count = loans.size();
  std::array<iovec, 2 * kMostLoans + 1> ours;
  std::array<iovec, kMostLoans + 1> theirs;  // These need no check: they are the peer's own memory.
  uint64_t found = 0;
  size_t wanted = sizeof found;
  for (size_t n = 0; n < count; ++n) {
    ours[2 * n] = {places[n], loans[n].length - sizeof(Tail)};
    ours[2 * n + 1] = {&tails[n], sizeof(Tail)};
    theirs[n] = {reinterpret_cast<void*>(loans[n].address), loans[n].length};
    wanted += loans[n].length;
  }
  ours[2 * count] = {&found, sizeof found};
  theirs[count] = {reinterpret_cast<void*>(theirs_.voucher_at.load()), sizeof found};
  const ssize_t copied =
      process_vm_readv(peer_, ours.data(), 2 * count + 1, theirs.data(), count + 1, 0);
  if (copied == static_cast<ssize_t>(wanted) && found == voucher) return true;
  if (copied > 0) {
    for (size_t left = copied, n = 0; left > 0; ++n) {
      const size_t length = std::min(left, ours[n].iov_len);
      std::memset(ours[n].iov_base, 0, length);
      left -= length;
    }
  } else if (errno != EFAULT && errno != ENOMEM) {
    base::log(base::Log::kGeneral, "no copies by the kernel from process %d: %m", peer_);
    peer_ = 0;
    ours_.borrows = false;
  }
  return false;
}

}  // namespace shm
