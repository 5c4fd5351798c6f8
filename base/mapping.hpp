// Memory mappings that undo themselves, and that a forked child does not keep.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/fd.hpp"

namespace base {

class Mapping {
 public:
  enum class Mode { kReadOnly, kWritable };

  Mapping() = default;
  /// Private zeroes, which take no memory until they are touched.
  explicit Mapping(size_t size);
  /// A shared view of a file.
  Mapping(int file, size_t size, Mode mode, uint64_t offset = 0);
  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  /// Maps a memory file that a peer sent, provided that it can never shrink under us.
  static Mapping of_sealed(const Fd& file, size_t size, Mode mode);

  /// Returns a mapping of `size` bytes that begin with this one's, and is left with those that
  /// follow. So a file that allows no new writable mapping can be mapped part by part.
  Mapping advance(size_t size);

  std::byte* data() const noexcept { return data_; }
  explicit operator bool() const noexcept { return data_; }
  template <class Layout>
  Layout& as() const noexcept {
    return *reinterpret_cast<Layout*>(data_);
  }

 private:
  void map(int protection, int flags, int fd, uint64_t offset);

  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

/// A file of zeroes that has no name in any folder, sealed at its size.
Fd make_memory_file(const char* label, size_t size);

}  // namespace base
