// What the two clients that use no library have in common.
#pragma once

#include <sys/utsname.h>

#include <utility>

#include "bench/driver/stack.hpp"

namespace bench {

/// One link between two processes. Its only RDMA is a plain copy to memory that both map.
class Bare : public Tally {
 public:
  class Region {
   public:
    Region(Bare&, Bytes bytes) : bytes_(bytes) {}
    Region(Bare& stack, size_t size) : bytes_(stack.share_of(stack.team_.rank())) {
      require(size <= bytes_.size(), "the job is too large for the shared memory");
      bytes_ = bytes_.first(size);
    }
    Bytes bytes() const { return bytes_; }

   private:
    Bytes bytes_;
  };

  static std::string version() {
    utsname system{};
    uname(&system);
    return std::string("Linux ") + system.release;
  }

  void connect(size_t count) {
    links_ += count;
    require(links_ == 1 && team_.size() == 2, "a bare client has one connection");
  }

  void expose(const Region& region) {
    require(region.bytes().data() == share_of(team_.rank()).data(),
            "a bare client's RDMA needs memory=shared");
    remote_ = share_of(1 - team_.rank()).data();
    team_.meet();
  }

  void receive(size_t, const Region&, Bytes bytes) { posted_.push(bytes); }

  void write(const Region&, Bytes bytes, size_t offset, Report) {
    copy_and_count(remote_ + offset, bytes.data(), bytes.size());
  }

  void read(const Region&, Bytes bytes, size_t offset, Report) {
    copy_and_count(bytes.data(), remote_ + offset, bytes.size());
  }

 protected:
  explicit Bare(Team& team) : team_(team) {}

  /// Copies a single word with no call.
  static void copy(std::byte* to, const std::byte* from, size_t size) {
    size == 8 ? std::memcpy(to, from, 8) : std::memcpy(to, from, size);
  }

  /// The arena's first two thirds are the regions of the two processes; the last is the ring's.
  Bytes share_of(size_t owner) const {
    const size_t size = team_.arena().size() / 3 / kPage * kPage;
    return team_.arena().subspan(owner * size, size);
  }

  /// Notes `length` more bytes in the oldest posted receive, and completes it if it is full.
  void advance(size_t length) {
    filled_ += length;
    if (filled_ < posted_.front().size()) return;
    count_receive(std::exchange(filled_, 0));
    posted_.pop();
  }

  /// What the oldest posted receive still lacks. Both sides know a message's length.
  Bytes unfilled() const { return posted_.front().subspan(filled_); }

  /// Polls for a while, which catches an instant reply. Returns whether that found anything.
  template <class Poll>
  static bool spin_briefly(Poll poll) {
    constexpr int64_t kSpinNs = 20'000;
    for (int64_t end = 0, turn = 1; !poll(); ++turn, relax()) {
      if (turn % 16 != 0) continue;
      if (end == 0) end = now_ns() + kSpinNs;
      if (now_ns() > end) return false;
    }
    return true;
  }

  Team& team_;
  PostedReceives posted_;

 private:
  void copy_and_count(std::byte* to, const std::byte* from, size_t size) {
    copy(to, from, size);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    ++finished;
  }

  size_t links_ = 0;
  size_t filled_ = 0;
  std::byte* remote_ = nullptr;
};

}  // namespace bench
