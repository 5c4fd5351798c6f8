// A second thread for a test.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <atomic>
#include <exception>
#include <functional>

namespace test {

/// Runs `body`, which may throw but must not use Catch2's macros, on a thread of its own.
class Task {
 public:
  explicit Task(std::function<void()> body);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task();

  /// Waits for the end, and throws what the body threw.
  void join();
  /// Returns once the thread has stayed asleep in the kernel for a while; throws if it ends first.
  void await_sleep() const;
  bool finished() const { return finished_; }
  pthread_t thread() const { return thread_; }

 private:
  static void* run(void* self);

  std::function<void()> body_;
  std::exception_ptr error_;
  std::atomic<pid_t> id_{0};
  std::atomic<bool> finished_{false};
  pthread_t thread_{};
  bool joined_ = false;
};

/// Runs `work` as a Task, and calls `disturb` with turns 0, 1, 2... until it has ended.
void while_disturbed(const std::function<void(int turn)>& disturb,
                     const std::function<void()>& work);

}  // namespace test
