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

base::Mapping map(const base::Fd& file) {
  if (!file) return base::Mapping(sizeof(stats::Sheet));
  base::Mapping mapping(file.get(), sizeof(stats::Sheet), base::Mapping::Mode::kWritable);
  // The queues keep their cursors here, so nobody else may write. The seal needs Linux 5.1.
  fchmod(file.get(), S_IRUSR);
  fcntl(file.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
  return mapping;
}

}  // namespace

Sheet::Sheet(std::string_view name, const base::Address& address)
    : file_(make_file()),
      mapping_(map(file_)),
      sheet_(mapping_.as<stats::Sheet>()),
      tables_({sheet_.endpoints, &sheet_.ia.extents.endpoints},
              {sheet_.srqs, &sheet_.ia.extents.srqs}, {sheet_.evds, &sheet_.ia.extents.evds},
              {sheet_.service_points, &sheet_.ia.extents.service_points}) {
  stats::Ia& ia = sheet_.ia;
  name.copy(ia.name.data(), ia.name.size() - 1);
  ia.address = address;
  ia.opened_at = base::Clock::now();
  ia.dat_version = 10 * DAT_VERSION_MAJOR + DAT_VERSION_MINOR;
  ia.version = stats::kVersion;
}

void Sheet::count(stats::Event event) noexcept {
  const std::lock_guard guard(mutex_);
  ++sheet_.ia.events[static_cast<size_t>(event)];
}

void Sheet::count_created(size_t kind) noexcept {
  const std::lock_guard guard(mutex_);
  ++sheet_.ia.objects[kind].created;
}

void Sheet::count_freed(size_t kind) noexcept {
  const std::lock_guard guard(mutex_);
  ++sheet_.ia.objects[kind].freed;
}

void Sheet::add(const stats::Ending& ending) noexcept {
  const std::lock_guard guard(mutex_);
  *std::ranges::min_element(sheet_.ia.endings[ending.failed], {}, &stats::Ending::at) = ending;
}

stats::Ia Sheet::totals() noexcept {
  const std::lock_guard guard(mutex_);
  return sheet_.ia;
}

}  // namespace udapl
