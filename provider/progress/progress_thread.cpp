#include "provider/progress/progress_thread.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/thread.hpp"
#include "provider/progress/lane.hpp"

namespace progress {
namespace {

using Source = ProgressThread::Source;

constexpr uintptr_t kSourceBits = 3;

epoll_event event_for(Lane& lane, Source source, bool on) noexcept {
  static_assert(alignof(Lane) > kSourceBits);
  const uintptr_t word = reinterpret_cast<uintptr_t>(&lane) | static_cast<uintptr_t>(source);
  return {.events = on ? uint32_t{EPOLLIN} : 0, .data = {.u64 = word}};
}

// A short time slice lets the thread preempt a program that spins on its core (Linux 6.12 on).
void ask_for_prompt_wakeups() noexcept {
  if (sched_getscheduler(0) != SCHED_OTHER) return;
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{sizeof attributes, SCHED_OTHER, 0, getpriority(PRIO_PROCESS, 0), 0, 100'000, 0, 0};
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void serve(Lane& lane, Source source) noexcept {
  // A caller can wait for a page with its lane locked. Other lanes must not wait behind it, and
  // the descriptor stays ready.
  if (!lane.root().lock().comes_free_soon()) return;
  switch (source) {
    case Source::kControl: return lane.serve_control();
    case Source::kData: return lane.serve_data();
    case Source::kWatchdog: return lane.serve_watchdog();
  }
}

}  // namespace

ProgressThread::ProgressThread() : epoll_(make_epoll()), stop_(base::make_eventfd()) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = 0}};
  base::check(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, stop_.get(), &event), "watching a descriptor");
}

void ProgressThread::start() {
  base::grow_descriptor_table(epoll_);
  thread_ = base::start_thread("udapl-progress", [this] { run(); });
}

void ProgressThread::stop() noexcept {
  if (!thread_.joinable()) return;
  signal_eventfd(stop_);
  thread_.join();
}

void ProgressThread::watch(Lane& lane, Source source, int fd) {
  epoll_event event = event_for(lane, source, true);
  base::check(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event), "watching a descriptor");
}

void ProgressThread::listen(Lane& lane, Source source, int fd, bool on) noexcept {
  epoll_event event = event_for(lane, source, on);
  epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, fd, &event);
}

void ProgressThread::run() noexcept {
  id_ = std::this_thread::get_id();
  ask_for_prompt_wakeups();
  for (;;) {
    epoll_event events[Reactor::kBatch];
    const int count = epoll_wait(epoll_.get(), events, Reactor::kBatch, -1);
    for (int i = 0; i < count; ++i) {
      const uintptr_t word = events[i].data.u64;
      if (word == 0) return;
      serve(*reinterpret_cast<Lane*>(word & ~kSourceBits), static_cast<Source>(word & kSourceBits));
    }
  }
}

}  // namespace progress
