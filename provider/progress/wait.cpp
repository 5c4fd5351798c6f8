// A caller that waits: it spins briefly, yields, and then sleeps as the leader or as a follower.
#include <poll.h>

#include <algorithm>

#include "base/scope_exit.hpp"
#include "base/trace.hpp"
#include "provider/progress/lane.hpp"
#include "provider/progress/progress_thread.hpp"

namespace progress {
namespace {

using namespace std::chrono_literals;
using base::Clock;
using base::Time;

constexpr unsigned kPollsPerClockRead = 8;
constexpr unsigned kYields = 8;
/// Longer than a peer takes to wake and make its next step of a handshake.
constexpr base::Duration kSetUpSpin = 200us;

// An asynchronous cancellation can unwind only from frames that have nothing to clean up, so the
// two sleeps are functions of their own.

[[gnu::noinline]] int sleep_on_epoll(int epoll, epoll_event* events, Time deadline, int cancel) {
  const base::Duration left =
      deadline == base::kNever ? -1ms : std::max(deadline - Clock::now(), 0ns);
  int count = 0;
  pthread_setcancelstate(cancel, nullptr);
  if (left < 0ns || left >= 1ms) {
    count = epoll_wait(epoll, events, Reactor::kBatch, static_cast<int>(left / 1ms));
  } else {
    pollfd set{.fd = epoll, .events = POLLIN};
    const timespec span = base::to_timespec(left);
    if (ppoll(&set, 1, &span, nullptr) > 0) count = epoll_wait(epoll, events, Reactor::kBatch, 0);
  }
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  return std::max(count, 0);
}

[[gnu::noinline]] void sleep_on_semaphore(sem_t* semaphore, Time deadline, int cancel) {
  const timespec until = base::to_timespec(deadline.time_since_epoch());
  pthread_setcancelstate(cancel, nullptr);
  sem_clockwait(semaphore, CLOCK_MONOTONIC, &until);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
}

}  // namespace

/// Drops the lock for a scope. The lane may have been absorbed by the end of it.
class Lane::Unlocked {
 public:
  explicit Unlocked(Lane& lane) noexcept : lane_(lane) { lane_.lock_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    lane_.lock_.lock();
    if (lane_.is_root()) [[likely]]
      return;
    lane_.lock_.unlock();
    lane_.lock_root();
  }

 private:
  Lane& lane_;
};

void Waiter::wake() noexcept {
  if (std::exchange(woken_, true)) return;
  if (semaphore_) sem_post(semaphore_);
  if (leads_) leads_->expedite();
}

bool Lane::wait(Waiter& waiter, std::optional<base::Duration> timeout) {
  ++waiters_;
  const base::ScopeExit leave([this] {
    --waiters_;
    root().promote_follower();
  });
  const Time deadline = timeout ? Clock::now() + *timeout : base::kNever;
  waiter.polls_seen_ = polls_;
  if (waiter.awaits_set_up) root().serve_set_up(waiter, deadline);
  if (waiter.woken_) return true;
  do {
    root().take_turn(waiter, deadline);
  } while (!waiter.woken_ && Clock::now() < deadline);
  return waiter.woken_;
}

void Lane::await_waiters() noexcept {
  for (unsigned attempt = 0;; ++attempt) {
    {
      const std::lock_guard guard(lock_root().lock_, std::adopt_lock);
      if (waiters_ == 0) return;
    }
    base::back_off(attempt);
  }
}

void Lane::take_turn(Waiter& waiter, Time deadline) {
  const auto goes_on = [&] { return !waiter.woken_ && is_root(); };
  if (!waiter.leaves_work_to_poller_) spin(waiter, deadline);
  if (goes_on() && !waiter.leaves_work_to_poller_) yield(waiter, deadline);
  if (!goes_on()) return;
  const Time now = Clock::now();
  if (now >= deadline) return;
  const bool follows = makes_way(waiter, now) || state_.mode() == Mode::kWaitedOn;
  follows ? follow(waiter, deadline) : lead(waiter, deadline);
}

bool Lane::poll_for(Waiter& waiter) noexcept {
  waiter.others_polled_ |= polls_ != waiter.polls_seen_;
  const bool worked = poll();
  waiter.polls_seen_ = polls_;
  return worked;
}

/// MPI keeps a thread waiting for rare events while another polls. If the waiter led, each of the
/// poller's messages would wake it. So a long wait leaves the work to a steady poller, until the
/// watchdog says that this has stopped.
bool Lane::makes_way(Waiter& waiter, Time now) noexcept {
  waiter.first_look_ = std::min(waiter.first_look_, now);
  waiter.leaves_work_to_poller_ |=
      std::exchange(waiter.others_polled_, false) && state_.mode() == Mode::kPolled &&
      now - waiter.first_look_ >= LaneState::kSteady && state_.has_steady_poller(now);
  return waiter.leaves_work_to_poller_;
}

// Through the progress thread, each step of a handshake costs two wake-ups. So while connections
// come one after another, the thread that waits for them makes the steps itself.
void Lane::serve_set_up(Waiter& waiter, Time deadline) noexcept {
  if (waiter_has_control_) return;
  if (set_up_back_off_.should_spin()) {
    const auto take_control = [this](bool taken) {
      waiter_has_control_ = taken;
      thread_.listen(*this, ProgressThread::Source::kControl, control_.fd(), !taken);
    };
    take_control(true);
    for (const Time end = std::min(deadline, Clock::now() + kSetUpSpin); is_root();) {
      control_.dispatch();
      if (!waiter.woken_) poll_for(waiter);
      if (waiter.woken_ || Clock::now() >= end) break;
      const Unlocked others_may_call(*this);
    }
    take_control(false);
  }
  waiter.woken_ ? set_up_back_off_.spin_paid() : set_up_back_off_.spin_wasted();
}

void Lane::spin(Waiter& waiter, Time deadline) noexcept {
  const bool hopeful = wait_back_off_.should_spin();
  Time quiet_since = base::kNever;
  for (unsigned turn = 1; is_root(); ++turn) {
    const bool worked = poll_for(waiter);
    if (worked) {
      quiet_since = base::kNever;
      if (turn > 1) wait_back_off_.spin_paid();
    }
    if (waiter.woken_) return;
    if (!worked && !hopeful) break;
    if (turn % kPollsPerClockRead == 0) {
      const Time now = Clock::now();
      quiet_since = std::min(quiet_since, now);
      if (now >= deadline || makes_way(waiter, now)) return;
      if (now - quiet_since >= WaitBackOff::kSpin) break;
    }
    const bool rests = empty_polls_ >= kEagerPolls;
    const Unlocked others_may_call(*this);
    if (rests) base::relax();
  }
  wait_back_off_.spin_wasted();
}

// With more processes than cores, the peer that we wait for probably waits for our core. A yield
// lets it run, and spares it a system call and us a wake-up for each message.
void Lane::yield(Waiter& waiter, Time deadline) noexcept {
  for (unsigned turn = 0; turn < kYields && !waiter.woken_; ++turn) {
    const Time now = Clock::now();
    if (crowd_.is_there(now)) wait_back_off_.forgive_yields();
    if (!wait_back_off_.should_yield(now, deadline)) return;
    change(&LaneState::waiter_yields, now);
    const Yield yield = [this] {
      ++yielders_;
      const base::ScopeExit back([this] { --yielders_; });
      const Unlocked others_may_call(*this);
      return Yield::now();
    }();
    if (!is_root()) return;
    wait_back_off_.yielded(yield);
    if (yield.others_ran) change(&LaneState::crowded, yield.ended);
    if (!poll_for(waiter) && !yield.others_ran) return;
  }
}

void Lane::lead(Waiter& waiter, Time deadline) {
  change(&LaneState::waiter_sleeps, Clock::now());
  waiter.leads_ = this;
  const base::ScopeExit step_down([&] {
    waiter.leads_ = nullptr;
    change(&LaneState::waiter_wakes, Clock::now());
  });
  asleep_ = false;
  if (!arm() || waiter.woken_) return;

  epoll_event events[Reactor::kBatch];
  size_t count = 0;
  {
    const Unlocked others_may_call(*this);
    UDAPL_TRACE(sleep, data_.fd());
    count = sleep_on_epoll(data_.fd(), events, deadline, waiter.cancel_state_);
    UDAPL_TRACE(resume, data_.fd());
  }
  asleep_ = false;
  root().set_time(base::coarse_now());
  data_.dispatch({events, count});
  if (!waiter.woken_ && is_root()) poll_for(waiter);
}

void Lane::follow(Waiter& waiter, Time deadline) {
  if (waiter.leaves_work_to_poller_) promote_follower();
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  waiter.semaphore_ = &semaphore;
  followers_.push_back(waiter);
  const base::ScopeExit leave([&] {
    waiter.unlink();
    waiter.semaphore_ = nullptr;
    sem_destroy(&semaphore);
  });
  const Unlocked others_may_call(*this);
  UDAPL_TRACE(sleep, data_.fd());
  sleep_on_semaphore(&semaphore, deadline, waiter.cancel_state_);
  UDAPL_TRACE(resume, data_.fd());
}

void Lane::promote_follower() noexcept {
  if (followers_.empty() || state_.mode() == Mode::kWaitedOn) return;
  const auto next = std::find_if(followers_.begin(), followers_.end(),
                                 [](const Waiter& one) { return !one.leaves_work_to_poller_; });
  if (next != followers_.end()) sem_post(next->semaphore_);
}

}  // namespace progress
