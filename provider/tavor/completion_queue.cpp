#include "provider/tavor/completion_queue.hpp"

namespace tavor {

void CompletionQueue::consider_notifying(const Entry& entry) noexcept {
  if (entry.status != Status::kSuccess) return notify();
  if (entry.has(Entry::kQuiet)) return;
  if (held_back_ + 1 >= moderation_.count) return notify();
  if (held_back_++ == 0) timer_.start(moderation_.delay);
}

void CompletionQueue::notify() noexcept {
  disarm();
  owner_.notified();
}

void CompletionQueue::note_overflow() noexcept {
  const bool fresh = !overflow_ends_at_ || pushed_ - *overflow_ends_at_ >= size();
  overflow_ends_at_ = pushed_;
  if (fresh) owner_.overflowed();
}

}  // namespace tavor
