// A lock, the queues and devices that it guards, and the business of keeping their data moving.
// Threads that use different lanes share no lock and no written cache line.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <optional>
#include <thread>
#include <vector>

#include "base/cpu.hpp"
#include "base/list.hpp"
#include "base/lock.hpp"
#include "provider/progress/back_off.hpp"
#include "provider/progress/crowd.hpp"
#include "provider/progress/lane_state.hpp"
#include "provider/progress/reactor.hpp"
#include "provider/progress/timer.hpp"

namespace progress {

class Lane;
class ProgressThread;

/// The data path of a device, as a lane drives it.
class Worker {
 public:
  /// Does a bounded amount of the work that is ready, and says whether there was any.
  virtual bool progress() noexcept = 0;
  /// Prepares for sleep: from now on new work makes a member of Lane::data() ready.
  /// False if there is work already; progress() is called again then.
  virtual bool arm() noexcept = 0;
  /// The program polls again, and nobody sleeps on Lane::data().
  virtual void disarm() noexcept = 0;

  /// It has no connection, so a poll can spare itself the call.
  bool dormant = false;

 protected:
  ~Worker() = default;
};

/// One blocking call.
class Waiter : public base::ListHook<> {
 public:
  /// The call runs with cancellation disabled; `cancel_state` is restored only while it sleeps.
  explicit Waiter(int cancel_state) noexcept : cancel_state_(cancel_state) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  /// Ends its wait.
  void wake() noexcept;

  /// It waits for a caller or a connection, and for no completion.
  bool awaits_set_up = false;

 private:
  friend Lane;

  int cancel_state_;
  bool woken_ = false;
  bool leaves_work_to_poller_ = false;
  base::Time first_look_ = base::kNever;  // For a poller beside it.
  uint32_t polls_seen_ = 0;               // The lane's count after this waiter's last poll,
  bool others_polled_ = false;            // and whether it has moved between two of them.
  Lane* leads_ = nullptr;                 // While it sleeps on that lane's descriptors.
  sem_t* semaphore_ = nullptr;            // While it sleeps behind another thread.
};

/// Of the threads that wait, one *leads*: it sleeps on the devices' descriptors, so a message costs
/// one wake-up. The others *follow*, on semaphores. Calls need lock() unless they say otherwise.
class Lane final : private Worker {
 public:
  explicit Lane(ProgressThread& thread);
  /// Has the progress thread serve it. That must stop before the lane is destroyed.
  void start();

  base::Lock& lock() noexcept { return lock_; }
  /// The lane whose lock guards this one: itself, until it is absorbed. Needs no lock.
  Lane& root() noexcept {
    Lane* parent = parent_.load(std::memory_order_acquire);
    return parent ? parent->root() : *this;
  }
  Lane& lock_root() noexcept;
  /// Takes over another root's work and waiters for good. Needs both locks. A throw changes
  /// nothing.
  void absorb(Lane& other);

  // ---- For devices

  void add(Worker& worker) { workers_.push_back(&worker); }
  Timers& timers() noexcept { return timers_; }
  /// Descriptors that the progress thread always watches: listeners, set-up, a peer's death.
  Reactor& control() noexcept { return control_; }
  /// Descriptors that announce traffic. Their handlers run after a sleep, before progress();
  /// between sleeps only if a worker's progress() dispatches them.
  Reactor& data() noexcept { return data_; }
  /// An eventfd in data(), with which another process can end our sleep.
  const base::Fd& wake_fd() const noexcept { return wake_; }

  /// For a worker that, outside progress(), leaves work which no descriptor will announce:
  /// sees to it that progress() is called even if the program makes no further call.
  void expedite() noexcept {
    if (asleep_) [[unlikely]]
      rouse();
  }
  /// Whether progress() is being called in a loop, as far as we know.
  bool polled() const noexcept { return !asleep_; }
  Crowd& crowd() noexcept { return root().crowd_; }
  /// A program that moves many bytes makes few polls, but has no use for the progress thread.
  void note_copied(size_t bytes) noexcept {
    if ((copied_ += bytes) >= kBytesPerCheckIn) [[unlikely]]
      note_long_call();
  }

  /// About the present time whenever data moves, so that a message need not read the clock.
  const base::Time& time() const noexcept { return time_; }
  /// For a call that moves data though it is neither a request nor a poll.
  void set_time(base::Time now) noexcept;

  // ---- For the program's calls

  bool poll() noexcept {
    if (++polls_ % kPollsPerCheckIn == 0) [[unlikely]]
      check_in();
    const bool worked = work();
    empty_polls_ = worked ? 0 : empty_polls_ + 1;
    return worked;
  }
  /// A post changes no mode, but is a sign of life.
  void note_post() noexcept {
    if (--posts_left_ < 0) [[unlikely]]
      note_calls();
  }
  /// The same for a dequeue that has found an event waiting. A sender can find one every time,
  /// and must poll now and then all the same.
  bool poll_is_due() noexcept {
    if (note_dequeue_quickly()) return false;
    if (!poll_is_due_) note_calls();
    return poll_is_due_;
  }
  /// False if it takes poll_is_due() this time.
  bool note_dequeue_quickly() noexcept { return --dequeues_left_ >= 0; }
  /// Unlocks the lane after a poll that gave the program nothing, and idles for a moment.
  void unlock_and_rest() noexcept {
    const uint32_t empty_polls = empty_polls_;
    const bool yields = empty_polls > 0 && poll_back_off_.should_yield(empty_polls);
    lock_.unlock();
    if (yields) [[unlikely]]
      return poll_back_off_.yielded(Yield::now());
    if (empty_polls >= kEagerPolls) base::relax();
  }

  /// Makes progress until waiter.wake(), or returns false after `timeout`. Drops the lock
  /// meanwhile, and holds root()'s when it returns or pthread_cancel unwinds through it.
  bool wait(Waiter& waiter, std::optional<base::Duration> timeout);
  /// Returns once every waiter, which must have been woken, has left. Called without the lock.
  void await_waiters() noexcept;

  // ---- For the progress thread, without the lock

  void serve_control() noexcept;
  void serve_data() noexcept;
  void serve_watchdog() noexcept;

 private:
  friend Waiter;
  class Unlocked;

  /// A core that shares our cache answers within this many polls, and a pause would delay it.
  static constexpr uint32_t kEagerPolls = 12;
  static constexpr uint32_t kPollsPerCheckIn = 32;
  static constexpr uint32_t kCallsPerCheckIn = 128;
  static constexpr size_t kBytesPerCheckIn = 256 << 10;

  bool progress() noexcept override;
  bool work() noexcept {
    bool worked = false;
    for (Worker* worker : workers_) worked |= !worker->dormant && worker->progress();
    return worked;
  }
  bool arm() noexcept override;
  void disarm() noexcept override;
  void rouse() noexcept;
  void check_in() noexcept;
  void note_calls() noexcept;
  void restart_calls(uint32_t count) noexcept;
  void note_long_call() noexcept;
  void change(void (LaneState::*event)(base::Time) noexcept, base::Time now) noexcept;
  bool work_until_armed() noexcept;

  // wait.cpp
  void take_turn(Waiter& waiter, base::Time deadline);
  bool poll_for(Waiter& waiter) noexcept;
  bool makes_way(Waiter& waiter, base::Time now) noexcept;
  void serve_set_up(Waiter& waiter, base::Time deadline) noexcept;
  void spin(Waiter& waiter, base::Time deadline) noexcept;
  void yield(Waiter& waiter, base::Time deadline) noexcept;
  void lead(Waiter& waiter, base::Time deadline);
  void follow(Waiter& waiter, base::Time deadline);
  void promote_follower() noexcept;
  bool is_root() const noexcept { return !parent_.load(std::memory_order_relaxed); }

  base::Lock lock_;
  uint32_t polls_ = 0;
  uint32_t empty_polls_ = 0;  // In a row.
  int32_t posts_left_ = 0;    // These two count down to note_calls().
  int32_t dequeues_left_ = 0;
  base::Time time_;
  size_t copied_ = 0;
  bool asleep_ = true;  // Someone sleeps on data(), and has not been roused.
  bool wake_signalled_ = false;
  bool poll_is_due_ = false;
  PollBackOff poll_back_off_;
  std::vector<Worker*> workers_;
  std::vector<Lane*> absorbed_;
  uint32_t lone_calls_ = 0;  // That have each read the clock.

  LaneState state_;
  std::atomic<Mode> mode_{
      Mode::kIdle};  // A copy, for the progress thread to read without the lock.
  std::atomic<Lane*> parent_{nullptr};

  unsigned waiters_ = 0;
  unsigned yielders_ = 0;  // Waiters that have let others have their core.
  base::List<Waiter> followers_;
  Crowd crowd_{std::thread::hardware_concurrency()};
  WaitBackOff wait_back_off_;
  WaitBackOff set_up_back_off_;
  bool waiter_has_control_ = false;

  ProgressThread& thread_;
  base::Fd wake_;
  Alarm watchdog_;
  Reactor control_;
  Reactor data_;
  Timers timers_{control_};
  Timer lapse_{timers_, [this] { restart_calls(1); }};
  Watch wake_watch_;
  std::optional<Watch> parent_watch_;
};

}  // namespace progress
