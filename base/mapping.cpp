#include "base/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"

namespace base {

Mapping::Mapping(size_t size) : size_(size) {
  map(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

Mapping::Mapping(int file, size_t size, Mode mode, uint64_t offset) : size_(size) {
  map(mode == Mode::kWritable ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, file, offset);
}

Mapping::~Mapping() {
  if (data_) munmap(data_, size_);
}

Mapping Mapping::of_sealed(const Fd& file, size_t size, Mode mode) {
  struct stat status {};
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(file.get(), &status) < 0 ||
      static_cast<size_t>(status.st_size) != size) {
    fail("a peer's memory file is unsealed or has the wrong size", EPROTO);
  }
  return {file.get(), size, mode};
}

Mapping Mapping::advance(size_t size) {
  void* address = mremap(data_, size_, size + size_, MREMAP_MAYMOVE);
  if (address == MAP_FAILED) fail("mremap");
  Mapping front;
  front.data_ = static_cast<std::byte*>(address);
  front.size_ = size;
  data_ = front.data_ + size;
  return front;
}

void Mapping::map(int protection, int flags, int fd, uint64_t offset) {
  const auto no_fork = Fd::hold_forks();
  void* address = mmap(nullptr, size_, protection, flags, fd, static_cast<off_t>(offset));
  if (address == MAP_FAILED) fail("mmap");
  madvise(address, size_, MADV_DONTFORK);
  data_ = static_cast<std::byte*>(address);
}

Fd make_memory_file(const char* label, size_t size) {
  // The kernel would say so with SIGXFSZ, which kills.
  if (rlimit most{}; getrlimit(RLIMIT_FSIZE, &most) == 0 && size > most.rlim_cur) {
    fail("sizing a memory file within ulimit -f", EFBIG);
  }
  Fd file = check(Fd::open([&] { return memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING); }),
                  "memfd_create");
  check(ftruncate(file.get(), static_cast<off_t>(size)), "sizing a memory file");
  check(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW), "sealing a memory file");
  return file;
}

}  // namespace base
