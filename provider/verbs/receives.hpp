// Keeps a receive queue of the device filled from one of the Tavor module's.
#pragma once

#include <vector>

#include "provider/tavor/queue_pair.hpp"
#include "provider/verbs/completions.hpp"

namespace verbs {

class Adapter;

/// The device's queue never changes size, since few devices can do that. Receives that do not fit
/// stay where they were posted, and move in as others complete. It exists while links use it.
class Receives final : public tavor::ReceiveQueue::Feeder {
  static void leave(Receives* receives) noexcept;

 public:
  using Use = Handle<Receives, leave>;

  /// The feeder of a queue pair's receives, made if there is none.
  static Use join(Adapter& adapter, tavor::QueuePair& queue_pair);

  Receives(Adapter& adapter, tavor::ReceiveQueue& queue, bool shared);
  /// As take_all_back().
  ~Receives() override;

  uint32_t depth() const noexcept { return depth_; }
  const std::shared_ptr<ibv_srq>& srq() const noexcept { return srq_; }
  /// Room for all that the device's queue holds, shared by the links with the same `listener`.
  std::shared_ptr<Completions::Room> room(tavor::CompletionQueue* listener);
  /// The `listener` for a queue pair's receives, if only solicited messages can and are to notify.
  tavor::CompletionQueue* listener_of(tavor::QueuePair& queue_pair) const noexcept;
  /// The SRQ and the sizes of a queue pair that we feed.
  ibv_qp_init_attr shape_of(tavor::QueuePair& queue_pair, uint32_t requests) const noexcept;
  /// Starts to feed a queue pair that has reached the INIT state.
  void start(ibv_qp& qp) noexcept;
  /// Gives a queue pair no more: completions can still come when it has been destroyed.
  void stop() noexcept { qp_ = nullptr; }

  /// The entry that a completion names, which the device no longer has; null if it is not lent.
  tavor::Entry* reclaim(uint64_t wr_id) noexcept {
    tavor::Entry* entry = lent_.remove(reinterpret_cast<tavor::Entry*>(wr_id));
    vacancies_ += entry != nullptr;
    return entry;
  }
  /// If so, reclaim_oldest() will do, and needs no refill().
  bool is_next_with_no_backlog(uint64_t wr_id) const noexcept {
    return wr_id == reinterpret_cast<uintptr_t>(lent_.front()) && lent_.front() &&
           queue_.waiting() == 0;
  }
  tavor::Entry& reclaim_oldest() noexcept {
    ++vacancies_;
    return lent_.pop_front();
  }
  /// To follow reclaim(), once the entry is accounted for.
  void refill() noexcept {
    if (queue_.waiting() > 0) [[unlikely]]
      feed();
  }
  /// Disposes of a reclaimed entry whose message is not to be delivered.
  void put_back(tavor::Entry& entry) noexcept;
  /// Gives back what was lent, so the device must have let go of it.
  void take_all_back() noexcept;
  /// The SRQ's limit event has come.
  void ran_low() noexcept;

  void receive_posted(const tavor::Entry& posted) noexcept override;
  void low_mark_changed() noexcept override { watch_level(); }

 private:
  void feed() noexcept;
  bool post(tavor::Entry& entry, ibv_sge* list, int count) noexcept;
  void refused(uint64_t wr_id) noexcept;
  void watch_level() noexcept;

  tavor::ReceiveQueue& queue_;
  const memory::KeyTable& keys_;
  ibv_qp* qp_ = nullptr;
  std::shared_ptr<ibv_srq> srq_;
  tavor::EntryChain lent_;  // In the device's order.
  uint32_t vacancies_ = 0;
  uint32_t depth_;
  uint32_t users_ = 0;
  uint32_t armed_limit_ = 0;
  bool drains_unseen_ = false;  // Unsolicited messages wake nobody who could refill it.
  Adapter& adapter_;
  std::vector<std::pair<tavor::CompletionQueue*, std::weak_ptr<Completions::Room>>> rooms_;
};

}  // namespace verbs
