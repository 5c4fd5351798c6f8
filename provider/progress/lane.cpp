// Handing a lane over between the program's threads and the progress thread.
#include "provider/progress/lane.hpp"

#include "provider/progress/progress_thread.hpp"

namespace progress {
namespace {

/// The progress thread lets go of the lock after this many rounds of work.
constexpr unsigned kRoundsPerTurn = 16;
/// The most by which time() can be behind, after a burst of posts with no poll.
constexpr base::Duration kLapse = std::chrono::seconds(1);

}  // namespace

Lane::Lane(ProgressThread& thread)
    : thread_(thread),
      wake_(base::make_eventfd()),
      wake_watch_(data_, wake_.get(), EPOLLIN, [this](uint32_t) { wake_signalled_ = true; }) {}

void Lane::start() {
  thread_.watch(*this, ProgressThread::Source::kWatchdog, watchdog_.fd());
  thread_.watch(*this, ProgressThread::Source::kData, data_.fd());
  thread_.watch(*this, ProgressThread::Source::kControl, control_.fd());
}

Lane& Lane::lock_root() noexcept {
  for (;;) {
    Lane& lane = root();
    lane.lock_.lock();
    if (lane.is_root()) return lane;
    lane.lock_.unlock();
  }
}

// The other lane becomes one of our workers, so its devices go on as they were.
void Lane::absorb(Lane& other) {
  workers_.reserve(workers_.size() + 1);
  absorbed_.reserve(absorbed_.size() + 1);
  other.parent_watch_.emplace(data_, other.data_.fd(), EPOLLIN, [&other](uint32_t) {
    other.asleep_ = false;
    other.data_.dispatch();
  });
  workers_.push_back(&other);
  absorbed_.push_back(&other);
  thread_.listen(other, ProgressThread::Source::kData, other.data_.fd(), false);
  other.parent_.store(this, std::memory_order_release);
  for (Waiter& follower : other.followers_) sem_post(follower.semaphore_);
  other.expedite();  // Its leader moves here,
  expedite();        // and whoever sleeps here arms it.
}

bool Lane::progress() noexcept { return work(); }

bool Lane::arm() noexcept {
  // Cleared here and not on waking, where it would delay the message. A leader that is still to
  // leave an absorbed lane needs it as it is.
  if ((is_root() || state_.mode() != Mode::kWaitedOn) && std::exchange(wake_signalled_, false)) {
    clear_eventfd(wake_);
  }
  for (Worker* worker : workers_) {
    if (!worker->arm()) return false;
  }
  return asleep_ = true;
}

void Lane::disarm() noexcept {
  asleep_ = false;
  for (Worker* worker : workers_) worker->disarm();
}

void Lane::rouse() noexcept {
  asleep_ = false;
  wake_signalled_ = true;
  signal_eventfd(wake_);
}

void Lane::check_in() noexcept {
  const base::Time now = base::Clock::now();
  change(&LaneState::polled, now);
  if (std::exchange(poll_is_due_, false)) dequeues_left_ = posts_left_;
  poll_back_off_.checked_in(now, empty_polls_ >= kPollsPerCheckIn);
}

void Lane::set_time(base::Time now) noexcept {
  time_ = now;
  for (Lane* lane : absorbed_) lane->set_time(now);
}

// A lane that is polled knows the time from its check-ins. In any other a call may come after a
// pause of any length, so each reads the clock, unless they come in a burst.
void Lane::note_calls() noexcept {
  if (state_.mode() != Mode::kPolled && !lapse_.running()) {
    if (++lone_calls_ < kCallsPerCheckIn) {
      posts_left_ = dequeues_left_ = 0;
      return set_time(base::coarse_now());
    }
    lapse_.start(kLapse);
  }
  restart_calls(kCallsPerCheckIn);
  note_long_call();
}

void Lane::restart_calls(uint32_t count) noexcept {
  posts_left_ = dequeues_left_ = static_cast<int32_t>(count) - 1;
  lone_calls_ = 0;
}

void Lane::note_long_call() noexcept {
  copied_ = 0;
  if (thread_.is_caller()) return;
  Lane& lane = root();
  const base::Time now = base::Clock::now();
  lane.change(&LaneState::worked, now);
  lane.poll_is_due_ = lane.state_.is_poll_due(now);
  if (lane.poll_is_due_) lane.dequeues_left_ = 0;
  lane.polls_ |= kPollsPerCheckIn - 1;  // The next poll shows how long the program was away.
}

/// The one place where a lane changes its mode.
void Lane::change(void (LaneState::*event)(base::Time) noexcept, base::Time now) noexcept {
  const LaneState before = state_;
  (state_.*event)(now);
  if (!is_root()) return;
  set_time(now);
  const Mode mode = state_.mode();
  mode_.store(mode, std::memory_order_relaxed);
  if (state_.watchdog() != before.watchdog()) watchdog_.set(state_.watchdog());
  if (mode == before.mode()) return;
  restart_calls(mode == Mode::kPolled ? kCallsPerCheckIn : 1);
  if (mode == Mode::kIdle || before.mode() == Mode::kIdle) {
    thread_.listen(*this, ProgressThread::Source::kData, data_.fd(), mode == Mode::kIdle);
  }
  if (mode == Mode::kPolled) disarm();
}

/// Says whether there was any work. If some is left, the thread comes back after other lanes.
bool Lane::work_until_armed() noexcept {
  asleep_ = false;
  bool worked = false;
  for (unsigned round = 0; round < kRoundsPerTurn; ++round) {
    if (progress()) {
      worked = true;
    } else if (arm()) {
      return worked;
    }
  }
  rouse();
  return worked;
}

void Lane::serve_control() noexcept {
  const std::lock_guard guard(lock_root().lock_, std::adopt_lock);
  root().set_time(base::coarse_now());
  control_.dispatch();
}

void Lane::serve_data() noexcept {
  const std::lock_guard guard(lock_root().lock_, std::adopt_lock);
  if (!is_root() || state_.mode() != Mode::kIdle) return;
  asleep_ = false;
  set_time(base::coarse_now());
  data_.dispatch();
  work_until_armed();
}

void Lane::serve_watchdog() noexcept {
  // A waiter that wakes sets it again, so the lock, which costs its holder a barrier, can be
  // spared.
  if (!watchdog_.take() || mode_.load(std::memory_order_relaxed) != Mode::kPolled) return;
  const std::lock_guard guard(lock_root().lock_, std::adopt_lock);
  if (!is_root() || state_.mode() != Mode::kPolled) return;
  const base::Time now = base::Clock::now();
  change(yielders_ > 0 ? &LaneState::waiter_yields : &LaneState::watchdog_fired, now);
  if (state_.mode() != Mode::kIdle) return;
  const bool worked = progress();  // First, since a descriptor's handler does not say.
  data_.dispatch();
  if (work_until_armed() || worked) change(&LaneState::neglected, now);
  if (followers_.empty()) return;
  followers_.front().leaves_work_to_poller_ = false;
  promote_follower();
}

}  // namespace progress
