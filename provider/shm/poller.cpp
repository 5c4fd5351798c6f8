#include "provider/shm/poller.hpp"

#include "provider/shm/channel.hpp"

namespace shm {
namespace {

/// A channel that has been idle for this many rounds only slows the others' polling.
constexpr uint32_t kIdleRounds = 4096;

}  // namespace

int Poller::doorbell_file() {
  if (!file_) {
    base::Fd file = base::make_memory_file("udapl-doorbell", sizeof(Doorbell));
    mapping_ = {file.get(), sizeof(Doorbell), base::Mapping::Mode::kWritable};
    file_ = std::move(file);
    doorbell_ = &mapping_.as<Doorbell>();
  }
  return file_.get();
}

uint8_t Poller::add(Channel& channel) noexcept {
  const uint8_t bit = added_++ % Doorbell::kBits;
  by_bit_[bit].push_back(channel);
  return bit;
}

void Poller::remove(Channel& channel) noexcept {
  for (size_t index = 0; index < polled_count_; ++index) {
    if (polled_[index].channel == &channel) polled_[index] = polled_[--polled_count_];
  }
}

void Poller::schedule(Channel& channel) noexcept {
  if (channel.is_polled()) return;
  doorbell_->rung.fetch_or(uint64_t{1} << channel.doorbell_bit());
  lane_.expedite();
}

bool Poller::answer_doorbell() noexcept {
  note_awake();
  lane_.expedite();  // If another thread sleeps, it must arm the doorbell again.
  bool worked = false;
  uint64_t rung = doorbell_->rung.exchange(0);
  for (uint64_t bits = rung; bits != 0; bits &= bits - 1) {
    for (const Channel& channel : by_bit_[std::countr_zero(bits)]) channel.prefetch();
  }
  for (; rung != 0; rung &= rung - 1) {
    for (Channel& channel : by_bit_[std::countr_zero(rung)]) {
      if (channel.is_polled()) continue;
      const bool busy = channel.progress();
      worked |= busy;
      if (busy) lane_.crowd().heard(channel.heard_in);
      busy&& polled_count_ < kMostPolled ? start_polling(channel) : leave(channel);
    }
  }
  return worked;
}

void Poller::start_polling(Channel& channel) noexcept {
  channel.start_polling();
  polled_[polled_count_++] = {&channel, round_};
}

/// Of all channels from that place on, which share one barrier.
void Poller::stop_polling(size_t from) noexcept {
  const std::span stopped(polled_.begin() + from, std::exchange(polled_count_, from) - from);
  bool owes_barrier = false;
  for (const Polled& one : stopped) owes_barrier |= one.channel->stop_polling();
  if (owes_barrier) barrier_.pass();
  for (const Polled& one : stopped) leave(*one.channel);
}

void Poller::review() noexcept {
  const std::span polled(polled_.data(), polled_count_);
  const auto idle = std::partition(polled.begin(), polled.end(), [&](const Polled& one) {
    return round_ - one.last_busy < kIdleRounds;
  });
  // The last one stays, so that a lone peer's first message after a pause is as quick as any.
  if (polled.size() > 1) stop_polling(std::max<size_t>(idle - polled.begin(), 1));
  if (!barrier_.works()) return;
  for (const Polled& one : polled.first(polled_count_)) one.channel->consider_steady();
}

void Poller::leave(Channel& channel) noexcept {
  if (!channel.is_quiet()) doorbell_->rung.fetch_or(uint64_t{1} << channel.doorbell_bit());
}

bool Poller::arm() noexcept {
  stop_polling(0);
  // Pairs with Channel::ring_doorbell: either it sees us asleep, or we see its bit.
  doorbell_->sleep.store((sleeps_ += 2) | 1);
  return doorbell_->rung.load() == 0;
}

void Poller::note_awake() noexcept {
  if (doorbell_->sleep.load(std::memory_order_relaxed) == 0) return;
  doorbell_->sleep.store(0, std::memory_order_relaxed);
}

}  // namespace shm
