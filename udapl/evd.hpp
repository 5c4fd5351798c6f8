// An event dispatcher: a completion queue, and a ring for every other kind of event.
#pragma once

#include "base/trace.hpp"
#include "provider/tavor/completion_queue.hpp"
#include "udapl/cookie.hpp"
#include "udapl/event_ring.hpp"
#include "udapl/ia.hpp"
#include "udapl/result.hpp"

namespace udapl {

class Cno;

/// Who decides which of a stream's completions notify.
enum class Notify : uint8_t { kAlways, kPoster, kSender };

class Evd final : public Object<Evd, DAT_HANDLE_TYPE_EVD>,
                  public base::ListHook<Cno>,
                  private tavor::CompletionQueue::Owner {
 public:
  static constexpr auto kInvalid = DAT_INVALID_HANDLE1;

  /// One queue of an endpoint, feeding an EVD or nothing.
  class Stream {
   public:
    Stream() = default;
    Stream(Evd* evd, Notify mode) noexcept : evd_(evd), mode_(mode) {
      if (evd_) ++evd_->streams(mode_);
    }
    Stream(Stream&&) = default;
    Stream& operator=(Stream other) noexcept {
      std::swap(evd_, other.evd_);
      std::swap(mode_, other.mode_);
      return *this;
    }
    ~Stream() {
      if (evd_) --evd_->streams(mode_);
    }

    Evd* evd() const noexcept { return evd_.get(); }
    Notify mode() const noexcept { return mode_; }
    tavor::CompletionQueue* cq() const noexcept { return evd_ ? &evd_->cq_ : nullptr; }

   private:
    Use<Evd> evd_;
    Notify mode_ = Notify::kAlways;
  };

  Evd(Ia& ia, DAT_COUNT length, DAT_EVD_FLAGS flags);
  ~Evd() override;

  /// Null unless `handle` is an EVD of this IA that takes this kind of event.
  static Evd* taking(DAT_EVD_FLAGS kind, DAT_HANDLE handle, const Ia& ia) noexcept {
    Evd* evd = from(handle, ia);
    return evd && evd->takes(kind) ? evd : nullptr;
  }
  bool takes(DAT_EVD_FLAGS kind) const noexcept { return flags_ & kind; }
  uint32_t& streams(Notify mode) noexcept { return streams_[static_cast<size_t>(mode)]; }

  stats::Evd& record() const noexcept { return *record_; }
  uint32_t length() const noexcept { return cq_.length(); }
  uint32_t size() const noexcept { return cq_.size() + events_.size(); }
  bool empty() const noexcept { return !cq_.front() && events_.size() == 0; }
  bool full() const noexcept { return size() >= length(); }
  DAT_EVD_PARAM query() noexcept;
  DAT_RETURN resize(DAT_COUNT length);

  /// Queues an event that is not a completion. With no room for it, it is lost.
  void post(DAT_EVENT_NUMBER number, const DAT_EVENT_DATA& data,
            const abi::Extension& extension = {}) noexcept;

  bool has_waiter() const noexcept { return waiter_; }
  /// There must be one.
  void take(DAT_EVENT& event) noexcept {
    const bool is_other = events_.size() > 0 && events_.front().completions_before == cq_.popped();
    if (is_other) [[unlikely]]
      return take_from_ring(event);
    describe(*cq_.front(), event);
    cq_.pop();
  }
  /// Whether there are only completions, and taking the first will free no memory.
  bool has_usual_completion() const noexcept {
    return cq_.front() && events_.size() == 0 && !cq_.front()->list->is_abandoned();
  }
  void take_usual_completion(DAT_EVENT& event) noexcept {
    tavor::WridList& list = *cq_.front()->list;
    tavor::Entry& entry = cq_.take();
    list.take_back(entry);  // Nothing can reuse it while we have the lock.
    describe(entry, event);
  }
  DAT_RETURN wait(DAT_TIMEOUT timeout, uint32_t threshold, int cancel_state, DAT_EVENT& event,
                  DAT_COUNT& more);
  /// Makes a blocked wait return `result` without looking at this EVD again.
  void release_waiter(DAT_RETURN result) noexcept;
  void set_waitable(bool waitable) noexcept;

  void set_cno(Cno* cno) noexcept;
  void set_enabled(bool enabled) noexcept;
  bool triggers_cno() const noexcept { return cno_ && enabled_ && !waiter_; }

  /// What its counters stood at when the program last reset them.
  std::vector<uint64_t> counter_zeros;

 private:
  struct Blocked : progress::Waiter {
    Blocked(int cancel_state, uint32_t count) noexcept : Waiter(cancel_state), threshold(count) {}
    uint32_t threshold;
    DAT_RETURN released_with = DAT_SUCCESS;
  };

  bool can_move() const noexcept override;
  void moves_to(provider::Transport& to) noexcept override { cq_.set_timers(to.lane().timers()); }
  void notified() noexcept override;
  void overflowed() noexcept override;
  void rearm() noexcept;
  void describe(const tavor::Entry& entry, DAT_EVENT& event) const noexcept {
    UDAPL_TRACE(completion, entry.cookie.handle, entry.cookie.value, entry.opcode, entry.length,
                entry.status);
    event.evd_handle = handle();
    describe_completion(entry, event);
  }
  void take_from_ring(DAT_EVENT& event) noexcept;
  DAT_RETURN block(DAT_TIMEOUT timeout, uint32_t threshold, int cancel_state);

  Blocked* waiter_ = nullptr;
  EventRing events_;
  Sheet::Row<stats::Evd> record_;
  tavor::CompletionQueue cq_;
  uint32_t requests_ = 0;  // Connection requests among `events_`.
  Cno* cno_ = nullptr;
  DAT_EVD_FLAGS flags_;
  bool enabled_ = true;
  bool waitable_ = true;
  bool overflow_reported_ = false;  // Until it has been empty.
  std::array<uint32_t, 3> streams_{};
};

}  // namespace udapl
