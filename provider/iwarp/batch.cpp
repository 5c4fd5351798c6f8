#include "provider/iwarp/batch.hpp"

#include <algorithm>

namespace iwarp {

void Batch::refer(const std::byte* piece, size_t size) noexcept {
  list_staged();
  pieces_[count_++] = {const_cast<std::byte*>(piece), size};
}

void Batch::list_staged() noexcept {
  if (staged_ > listed_) pieces_[count_++] = {&stage_[listed_], staged_ - listed_};
  listed_ = staged_;
}

bool Batch::save(size_t begin, size_t end, Fifo& to) noexcept {
  size_t at = 0;
  for (const iovec& piece : pieces()) {
    const auto* bytes = static_cast<const std::byte*>(piece.iov_base);
    const auto within = [&](size_t offset) {
      return std::clamp(offset, at, at + piece.iov_len) - at;
    };
    if (!to.append({bytes + within(begin), bytes + within(end)})) return false;
    at += piece.iov_len;
  }
  return true;
}

}  // namespace iwarp
