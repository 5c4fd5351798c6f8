#include "udapl/sheet.hpp"

#include <dat/udat.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"

namespace udapl {
namespace {

/// Empty where `ulimit -f` or seccomp allows none. The IA works all the same, unseen by datstat.
base::Fd make_file() {
  try {
    return base::make_memory_file(stats::kFileName, sizeof(stats::Sheet));
  } catch (const base::Error& error) {
    if (error.code == EFBIG || error.code == EPERM || error.code == ENOSYS) return {};
    throw;
  }
}

}  // namespace

base::Mapping Sheet::map(const base::Fd& file, size_t offset, size_t size) {
  if (!file) return base::Mapping(size);
  return {file.get(), size, base::Mapping::Mode::kWritable, offset};
}

Sheet::Sheet(std::string_view name, const base::Address& address)
    : file_(make_file()),
      head_(map(file_, 0, sizeof(stats::Ia))),
      ia_(head_.as<stats::Ia>()),
      tables_(
          Table<stats::Endpoint>(file_, offsetof(stats::Sheet, endpoints), ia_.extents.endpoints),
          Table<stats::Srq>(file_, offsetof(stats::Sheet, srqs), ia_.extents.srqs),
          Table<stats::Evd>(file_, offsetof(stats::Sheet, evds), ia_.extents.evds),
          Table<stats::ServicePoint>(file_, offsetof(stats::Sheet, service_points),
                                     ia_.extents.service_points)) {
  // The queues keep their cursors here, so nobody else may write. The seal needs Linux 5.1.
  if (file_) {
    fchmod(file_.get(), S_IRUSR);
    fcntl(file_.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
  }
  name.copy(ia_.name.data(), ia_.name.size() - 1);
  ia_.address = address;
  ia_.opened_at = base::Clock::now();
  ia_.dat_version = 10 * DAT_VERSION_MAJOR + DAT_VERSION_MINOR;
  ia_.version = stats::kVersion;
}

void Sheet::count(stats::Event event) noexcept {
  const std::lock_guard guard(mutex_);
  ++ia_.events[static_cast<size_t>(event)];
}

void Sheet::count_created(size_t kind) noexcept {
  const std::lock_guard guard(mutex_);
  ++ia_.objects[kind].created;
}

void Sheet::count_freed(size_t kind) noexcept {
  const std::lock_guard guard(mutex_);
  ++ia_.objects[kind].freed;
}

void Sheet::add(const stats::Ending& ending) noexcept {
  const std::lock_guard guard(mutex_);
  *std::ranges::min_element(ia_.endings[ending.failed], {}, &stats::Ending::at) = ending;
}

stats::Ia Sheet::totals() noexcept {
  const std::lock_guard guard(mutex_);
  return ia_;
}

}  // namespace udapl
