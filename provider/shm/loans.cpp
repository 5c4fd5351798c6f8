#include "provider/shm/loans.hpp"

#include <sys/uio.h>

#include <cerrno>

#include "base/log.hpp"

namespace shm {
namespace {

constexpr size_t kSmallestPage = 4096;

/// A page that is slow to come is to hold up its owner, and not the reader.
void touch_pages(provider::Bytes bytes) noexcept {
  const volatile std::byte* const start = bytes.data();
  for (size_t at = 0; at < bytes.size(); at += kSmallestPage) static_cast<void>(start[at]);
  static_cast<void>(start[bytes.size() - 1]);
}

}  // namespace

Lender::Lender(Control& ours, const Control& theirs) noexcept : ours_(ours), theirs_(theirs) {
  ours_.voucher = voucher_.load();
  ours_.voucher_at = reinterpret_cast<uintptr_t>(&voucher_);
}

uint64_t Lender::lend(provider::Bytes bytes, base::List<Lender>& list) noexcept {
  touch_pages(bytes);
  if (!is_linked()) list.push_back(*this);
  return voucher_.load(std::memory_order_relaxed);
}

void Lender::recall() noexcept {
  unlink();
  ours_.voucher = ++voucher_;  // Both are fences, so the program can change no byte before them.
}

Borrower::Borrower(Control& ours, const Control& theirs, pid_t peer) noexcept
    : ours_(ours), theirs_(theirs), peer_(peer) {
  ours_.borrows = peer > 0;
}

std::optional<Borrower::Tail> Borrower::pull(const Loan& loan, std::byte* to) noexcept {
  if (peer_ <= 0 || theirs_.voucher.load() != loan.voucher) return std::nullopt;
  struct {
    Tail tail;
    uint64_t voucher;
  } end{};
  const size_t body = loan.length - sizeof end.tail;
  const iovec ours[] = {{to, body}, {&end, sizeof end}};
  // These need no check: they lie in the peer's own memory.
  const iovec theirs[] = {{reinterpret_cast<void*>(loan.address), loan.length},
                          {reinterpret_cast<void*>(theirs_.voucher_at.load()), sizeof end.voucher}};
  const ssize_t copied = process_vm_readv(peer_, ours, 2, theirs, 2, 0);
  if (copied == static_cast<ssize_t>(body + sizeof end) && end.voucher == loan.voucher) {
    return end.tail;
  }
  if (copied > 0) {
    std::memset(to, 0, std::min<size_t>(copied, body));
  } else if (errno != EFAULT && errno != ENOMEM) {
    base::log(base::Log::kGeneral, "no copies by the kernel from process %d: %m", peer_);
    peer_ = 0;
    ours_.borrows = false;
  }
  return std::nullopt;
}

}  // namespace shm
