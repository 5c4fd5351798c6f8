// Hands a queue pair's requests to the device, and retires them by its completions.
#pragma once

#include "provider/tavor/queue_pair.hpp"
#include "provider/verbs/memory.hpp"

namespace verbs {

class Adapter;

/// A request's wr_id is its position with this bit below it. A receive's is an aligned pointer.
inline constexpr uint64_t kRequestBit = 1;

class Requests {
 public:
  Requests(Link& link, Adapter& adapter, tavor::QueuePair& queue_pair) noexcept;
  Requests(const Requests&) = delete;
  Requests& operator=(const Requests&) = delete;
  ~Requests() { forget_window(); }

  /// `qp` holds `depth` requests and a probe.
  void start(ibv_qp& qp, uint32_t depth, uint32_t max_inline) noexcept;
  /// Issues nothing until release().
  void hold() noexcept;
  void release() noexcept;
  /// One request has been posted.
  void posted(tavor::Entry& entry) noexcept;
  /// Has the link told once every posted request is done.
  void finish() noexcept;
  /// Issues no more, but still takes completions.
  void stop() noexcept;
  /// Sees to it that a completion will follow everything that has been issued.
  void probe() noexcept;
  /// For a broken link: rxe flushes a request whose key has died as if it were innocent.
  void blame_dead_key() noexcept;
  /// The window that was being bound is done, or about to be freed.
  void forget_window() noexcept;

  /// Whether the fate of every issued request is known.
  bool settled() const noexcept { return failed_ || queue().in_flight() == 0; }

  /// As a rule a completion is that of the oldest request, and there is nothing more to do.
  void take(const ibv_wc& completion) noexcept {
    if (completion.wr_id != wr_id(queue().finished()) || completion.status != IBV_WC_SUCCESS ||
        waiting_ || failed_ || queue().in_flight() == 0) [[unlikely]] {
      return take_any(completion);
    }
    queue_pair_.retire(queue().unfinished());
  }

 private:
  static constexpr uint64_t kProbeBit = uint64_t{1} << 63;

  static uint64_t wr_id(uint32_t position) noexcept {
    return uint64_t{position} << 1 | kRequestBit;
  }
  tavor::SendQueue& queue() const noexcept { return queue_pair_.requests(); }
  void retire(uint32_t count) noexcept {
    for (; count > 0; --count) queue_pair_.retire(queue().unfinished());
  }
  bool needs_idle_queue(const tavor::Entry& entry) const noexcept;
  void issue() noexcept;
  void post(tavor::Entry& entry) noexcept;
  void post(tavor::Entry& entry, ibv_send_wr& request, bool may_inline) noexcept;
  bool post(ibv_send_wr& request) noexcept;
  int shape_read(const tavor::Entry& entry, ibv_sge* list) noexcept;
  void bind(tavor::Entry& entry) noexcept;
  void hold_later_requests() noexcept;
  void resume() noexcept;
  base::Duration patience() const noexcept;
  void take_any(const ibv_wc& completion) noexcept;
  void take_failure(const ibv_wc& completion, uint32_t count) noexcept;
  void refused(tavor::Entry& entry, tavor::Status status) noexcept;

  tavor::QueuePair& queue_pair_;
  const memory::KeyTable& keys_;
  ibv_qp* qp_ = nullptr;
  uint32_t limit_ = 0;  // How many may be in flight now: 0 unless it has started and runs.
  uint32_t depth_ = 0;
  uint32_t max_inline_ = 0;
  uint32_t unsignalled_ = 0;  // Requests issued since the last that will give a completion.
  uint32_t signal_period_ = 1;
  const Driver& driver_;
  bool holds_off_cancel_;
  bool waiting_ = false;  // For a completion, to do more.
  bool held_ = false;
  bool finishing_ = false;
  bool failed_ = false;
  Window* window_ = nullptr;  // Being bound.
  Link& link_;
  Adapter& adapter_;

  // A send or write of one segment sets only what differs from the last.
  ibv_sge only_segment_{};
  ibv_send_wr plain_{.sg_list = &only_segment_, .num_sge = 1};
};

}  // namespace verbs
