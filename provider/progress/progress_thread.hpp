// The one thread of an adapter. It runs the timers and the set-up of every lane, and moves the data
// of those that are idle. It never spins.
#pragma once

#include <atomic>
#include <thread>

#include "base/fd.hpp"

namespace progress {

class Lane;

class ProgressThread {
 public:
  enum class Source : uint8_t { kControl, kData, kWatchdog };

  ProgressThread();
  ~ProgressThread() { stop(); }

  void start();
  void stop() noexcept;
  bool is_caller() const noexcept { return std::this_thread::get_id() == id_; }

  /// For as long as the descriptor is open.
  void watch(Lane& lane, Source source, int fd);
  /// Turns a watch on or off, without waking the thread.
  void listen(Lane& lane, Source source, int fd, bool on) noexcept;

 private:
  void run() noexcept;

  base::Fd epoll_;
  base::Fd stop_;
  std::atomic<std::thread::id> id_;
  std::thread thread_;
};

}  // namespace progress
