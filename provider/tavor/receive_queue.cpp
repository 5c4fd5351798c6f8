#include "provider/tavor/receive_queue.hpp"

#include <algorithm>
#include <cstring>

#include "base/trace.hpp"

namespace tavor {

ReceiveQueue::ReceiveQueue(stats::Receives& levels, ReapList& reap_list, provider::Domain* domain,
                           uint32_t capacity, uint32_t max_segments)
    : list_(std::make_unique<WridList>(capacity, std::max(max_segments, 1U))),
      levels_(levels),
      floor_(domain ? UINT32_MAX : 0),
      capacity_(capacity),
      max_segments_(max_segments),
      domain_(domain),
      reap_list_(&reap_list) {
  levels_ = {.capacity = capacity, .lowest = UINT32_MAX, .emptied_at = base::coarse_now()};
}

ReceiveQueue::~ReceiveQueue() {
  feeder.reset();  // It gives back what it was lent.
  WridList::abandon(std::move(list_), *reap_list_);
  reap_list_->splice(reap_list_->end(), earlier_lists_);
}

uint32_t ReceiveQueue::widest_waiting() const noexcept {
  uint32_t widest = 0;
  for (const Entry* entry = chain_.front(); entry; entry = entry->next) {
    widest = std::max<uint32_t>(widest, entry->segment_count);
  }
  return widest;
}

void ReceiveQueue::resize(uint32_t capacity, uint32_t max_segments) {
  auto old = std::exchange(list_, std::make_unique<WridList>(capacity, std::max(max_segments, 1U)));
  levels_.capacity = capacity_ = capacity;
  max_segments_ = max_segments;
  is_plain_ = false;
  for (uint32_t n = 0; n < levels_.waiting; ++n) chain_.push_back(copy_to_list(chain_.pop_front()));
  WridList::abandon(std::move(old), earlier_lists_);
}

void ReceiveQueue::disown_completions() {
  if (list_->held() > 0) resize(capacity_, max_segments_);
  reap_list_->splice(reap_list_->end(), earlier_lists_);
}

void ReceiveQueue::give_back(Entry& entry) noexcept {
  --levels_.lent;
  ++levels_.waiting;
  if (entry.list == list_.get()) {
    list_->unhold();
    chain_.push_front(entry);
  } else {
    chain_.push_front(copy_to_list(entry));
    WridList::release(entry);
  }
}

Entry& ReceiveQueue::copy_to_list(const Entry& entry) noexcept {
  Entry& copy = list_->vacant();
  list_->occupy(copy);
  std::memcpy(&copy, &entry,
              sizeof entry + std::max(entry.segments().size_bytes(), sizeof(Segment)));
  copy.list = list_.get();
  return copy;
}

void ReceiveQueue::watch_low(uint32_t mark, std::function<void()> action) noexcept {
  low_mark_ = mark;
  on_low_ = std::move(action);
  check_low_mark();
  if (feeder) feeder->low_mark_changed();
}

void ReceiveQueue::passed_floor() noexcept {
  levels_.lowest = std::min(levels_.lowest, available());
  if (available() == 0) {
    ++levels_.ran_dry;
    levels_.emptied_at = base::coarse_now();
  }
  check_low_mark();
}

void ReceiveQueue::check_low_mark() noexcept {
  const bool fires = available() < low_mark_;
  if (fires) low_mark_ = 0;
  floor_ = std::max({low_mark_, levels_.lowest, 1U});
  if (fires) on_low_();
}

void ReceiveQueue::park(Parked& parked) noexcept {
  if (parked.is_linked()) return;
  is_plain_ = false;
  parked_.push_back(parked);
  parked.record.parked_at = base::coarse_now();
  UDAPL_TRACE(park, parked.record.number);
}

void ReceiveQueue::wake_parked() noexcept {
  ++refills_;
  // A link parks again only when it has emptied the queue, so this ends.
  while (levels_.waiting > 0 && !parked_.empty()) {
    Parked& parked = parked_.front();
    parked.leave();
    parked.lane.set_time(base::coarse_now());
    UDAPL_TRACE(wake, parked.record.number);
    parked.link->receives_ready();
  }
}

}  // namespace tavor
