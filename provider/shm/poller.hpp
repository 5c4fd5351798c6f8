// Which of a lane's channels are looked at. A few active ones are polled; the rest cost nothing
// until their peer rings the lane's doorbell.
#pragma once

#include "base/barrier.hpp"
#include "base/list.hpp"
#include "base/mapping.hpp"
#include "provider/progress/lane.hpp"
#include "provider/shm/layout.hpp"

namespace shm {

class Channel;

class Poller {
 public:
  explicit Poller(progress::Lane& lane) noexcept : lane_(lane) {}

  /// For peers to map. Made at the first call, which must come before add().
  int doorbell_file();

  /// Returns the channel's bit of the doorbell.
  uint8_t add(Channel& channel) noexcept;
  void remove(Channel& channel) noexcept;
  /// Has the channel served soon, though its peer may not ring.
  void schedule(Channel& channel) noexcept;

  base::Barrier& barrier() noexcept { return barrier_; }

  // As progress::Worker.
  inline bool progress() noexcept;  // In channel.hpp.
  bool arm() noexcept;
  void disarm() noexcept { note_awake(); }

 private:
  static constexpr size_t kMostPolled = 8;
  static constexpr uint32_t kRoundsPerReview = 256;

  struct Polled {
    Channel* channel;
    uint32_t last_busy;  // A round.
  };

  bool answer_doorbell() noexcept;
  void start_polling(Channel& channel) noexcept;
  void stop_polling(size_t from) noexcept;
  void review() noexcept;
  void leave(Channel& channel) noexcept;
  void note_awake() noexcept;

  Doorbell* doorbell_ = &no_doorbell_;
  size_t polled_count_ = 0;
  uint32_t round_ = 0;
  std::array<Polled, kMostPolled> polled_{};

  progress::Lane& lane_;
  base::Barrier barrier_{base::Barrier::Reach::kHost};
  uint32_t sleeps_ = 0;
  uint32_t added_ = 0;
  Doorbell no_doorbell_{};
  base::Fd file_;
  base::Mapping mapping_;
  std::array<base::List<Channel, Poller>, Doorbell::kBits> by_bit_;
};

}  // namespace shm
