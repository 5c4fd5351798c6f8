// The ring of a queue pair's requests.
#pragma once

#include <bit>
#include <memory>

#include "base/stats/sheet.hpp"
#include "provider/tavor/wrid_list.hpp"

namespace tavor {

/// Requests are posted, issued to the device, finished and released, each in order:
/// released <= finished <= issued <= posted, modulo 2^32. Two of those cursors live in the
/// endpoint's record, where they count on from life to life.
class SendQueue {
 public:
  SendQueue(stats::Endpoint& record, ReapList& reap_list, uint32_t depth, uint32_t max_segments,
            bool has_operands)
      : list_(std::make_unique<WridList>(std::bit_ceil(depth), max_segments + has_operands)),
        record_(&record),
        issued_(posted()),
        full_at_(issued_ + depth),
        mask_(std::bit_ceil(depth) - 1),
        depth_(depth),
        max_segments_(max_segments),
        has_operands_(has_operands),
        reap_list_(&reap_list) {
    list_->release_through(issued_);
  }
  SendQueue(SendQueue&&) = default;
  ~SendQueue() {
    if (list_) WridList::abandon(std::move(list_), *reap_list_);
  }
  /// Starts another life. The queue must be idle.
  SendQueue& operator=(SendQueue&& fresh) noexcept {
    std::destroy_at(this);
    return *std::construct_at(this, std::move(fresh));
  }

  /// An empty queue of the same shape.
  SendQueue fresh() const { return {*record_, *reap_list_, depth_, max_segments_, has_operands_}; }

  stats::Endpoint& record() const noexcept { return *record_; }
  uint32_t depth() const noexcept { return depth_; }
  uint32_t max_segments() const noexcept { return max_segments_; }
  bool idle() const noexcept { return finished() == posted(); }
  bool awaits_poll() const noexcept { return list_->held() > 0; }
  /// With no completion to come for them, suppressed requests need not wait for one.
  void release_suppressed() noexcept {
    if (!awaits_poll()) list_->release_through(finished());
  }

  bool has_room() noexcept {
    if (posted() != full_at_) [[likely]]
      return true;
    if (posted() - list_->released() == depth_) release_suppressed();
    full_at_ = list_->released() + depth_;
    return posted() != full_at_;
  }
  /// The entry that post() would add, to be filled in. There must be room.
  Entry& vacant() noexcept { return at(posted()); }
  void post(Entry& entry) noexcept {
    entry.list = list_.get();
    entry.position = static_cast<uint32_t>(record_->requests.posted++);
  }

  /// Posts, issues and finishes a request in an idle queue, and leaves its entry as it is.
  void skip() noexcept {
    ++record_->requests.posted;
    issue();
    finish();
  }

  Entry* unissued() noexcept { return issued_ == posted() ? nullptr : &at(issued_); }
  /// The one that comes so many after that.
  Entry* unissued(uint32_t n) noexcept {
    return n < posted() - issued_ ? &at(issued_ + n) : nullptr;
  }
  bool is_next(const Entry& entry) const noexcept { return entry.position == issued_; }
  void issue() noexcept { ++issued_; }

  /// The position of the oldest request that is not finished.
  uint32_t finished() const noexcept { return static_cast<uint32_t>(record_->requests.finished); }
  uint32_t in_flight() const noexcept { return issued_ - finished(); }
  /// The nth oldest request that is not finished.
  Entry& unfinished(uint32_t n = 0) noexcept { return at(finished() + n); }
  void finish() noexcept { ++record_->requests.finished; }

 private:
  uint32_t posted() const noexcept { return static_cast<uint32_t>(record_->requests.posted); }
  Entry& at(uint32_t position) noexcept { return list_->at(position & mask_); }

  std::unique_ptr<WridList> list_;
  stats::Endpoint* record_;
  uint32_t issued_;
  uint32_t full_at_;  // A value of posted(), unless more have been released since.
  uint32_t mask_;
  uint32_t depth_;
  uint32_t max_segments_;
  bool has_operands_;
  ReapList* reap_list_;
};

}  // namespace tavor
