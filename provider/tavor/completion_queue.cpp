#include "provider/tavor/completion_queue.hpp"

#include <algorithm>

namespace tavor {

void CompletionQueue::consider_notifying(const Entry& first) noexcept {
  for (const Entry* entry = &first; entry && armed_; entry = entry->next) {
    const bool failed = entry->status != Status::kSuccess;
    if (!failed && entry->has(Entry::kQuiet)) continue;
    if (failed || held_back_ + 1 >= moderation_.count) {
      notify();
    } else if (held_back_++ == 0) {
      timer_.start(moderation_.delay);
    }
  }
}

void CompletionQueue::notify() noexcept {
  disarm();
  owner_.notified();
}

void CompletionQueue::note_depth() noexcept {
  record_.highest = std::max(record_.highest, size() + record_.others);
  mark_ = std::min(length(), record_.highest - record_.others);
}

void CompletionQueue::passed_mark() noexcept {
  note_depth();
  if (size() <= length()) return;
  const bool fresh = !overflow_ends_at_ || pushed() - *overflow_ends_at_ >= size();
  overflow_ends_at_ = pushed();
  if (fresh) owner_.overflowed();
}

}  // namespace tavor
