// Lets the rare side of a "publish, then look" pair pay for the fences of both.
#pragma once

namespace base {

class Barrier {
 public:
  /// Our own threads, or those of every process that has such a barrier.
  enum class Reach : bool { kProcess, kHost };

  /// A process's first of each reach takes milliseconds, if it has other threads by then.
  explicit Barrier(Reach reach) noexcept;

  /// Whether the kernel has barriers for us. A seccomp filter can end that at any time.
  bool works() const noexcept { return works_; }
  /// Has the effect of a fence in each of those threads. Takes 20 ms if it no longer works.
  void pass() noexcept;

 private:
  Reach reach_;
  bool works_;
};

}  // namespace base
