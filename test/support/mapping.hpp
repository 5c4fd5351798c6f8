// Pages straight from the kernel, for tests that care what kind of memory they register.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

#include "test/support/expect.hpp"

namespace test {

/// Readable and writable. Anonymous unless it is given a file.
class Mapping {
 public:
  explicit Mapping(std::size_t size, int flags = MAP_PRIVATE, int file = -1)
      : size_(size),
        data_(mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | (file < 0 ? MAP_ANONYMOUS : 0),
                   file, 0)) {
    expect(data_ != MAP_FAILED, "mmap works");
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(data_, size_); }

  std::uint8_t* data() const { return static_cast<std::uint8_t*>(data_); }

 private:
  std::size_t size_;
  void* data_;
};

}  // namespace test
