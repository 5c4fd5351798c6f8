#include "tools/datstat/snapshot.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sstream>

#include "base/fd.hpp"
#include "base/process.hpp"
#include "base/read_file.hpp"
#include "base/stats/counters.hpp"

namespace datstat {
namespace {

using stats::Sheet;
using stats::State;

std::string proc_file(const std::string& process, const char* name) {
  return base::read_file("/proc/" + process + "/" + name).bytes;
}

/// How far a time namespace has moved the monotonic clock.
base::Duration clock_offset(const std::string& process) {
  std::istringstream line(proc_file(process, "timens_offsets"));
  std::string clock;
  int64_t seconds = 0;
  int64_t nanoseconds = 0;
  line >> clock >> seconds >> nanoseconds;
  return std::chrono::seconds(seconds) + std::chrono::nanoseconds(nanoseconds);
}

/// Empty unless it is a memory file. Opening anything else could block, or start a device.
base::Fd open_sheet(const std::string& path, struct stat& status) {
  const base::Fd place = base::Fd::open([&] { return open(path.c_str(), O_PATH | O_CLOEXEC); });
  constexpr int kNoServer = AT_EMPTY_PATH | AT_STATX_DONT_SYNC;
  struct statx kind {};
  if (statx(place.get(), "", kNoServer, STATX_TYPE, &kind) < 0 || !S_ISREG(kind.stx_mode))
    return {};
  const std::string ours = "/proc/self/fd/" + std::to_string(place.get());
  base::Fd file =
      base::Fd::open([&] { return open(ours.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC); });
  if (fcntl(file.get(), F_GET_SEALS) < 0 || fstat(file.get(), &status) < 0) return {};
  return file;
}

template <class Value>
bool read_at(const base::Fd& file, size_t offset, std::span<Value> into) {
  return pread(file.get(), into.data(), into.size_bytes(), static_cast<off_t>(offset)) ==
         static_cast<ssize_t>(into.size_bytes());
}

template <class Row>
void read_table(const base::Fd& file, size_t offset, size_t count, std::vector<Row>& rows) {
  using Record = decltype(Row::now);
  std::vector<Record> records(std::min(count, stats::kMost<Record>));
  if (!read_at(file, offset, std::span(records))) return;
  std::vector<const Record*> used;
  for (const auto& record : records) {
    if (record.number != 0) used.push_back(&record);
  }
  std::ranges::sort(used, {}, [](const auto* record) { return record->number; });
  rows.resize(used.size());
  for (size_t index = 0; index < used.size(); ++index) rows[index].now = *used[index];
}

bool read_sheet(const base::Fd& file, Ia& ia) {
  if (!read_at(file, 0, std::span(&ia.now, 1)) || ia.now.version != stats::kVersion) return false;
  const auto& [endpoints, srqs, evds, service_points] = ia.now.extents;
  read_table(file, offsetof(Sheet, endpoints), endpoints, ia.endpoints);
  read_table(file, offsetof(Sheet, srqs), srqs, ia.srqs);
  read_table(file, offsetof(Sheet, evds), evds, ia.evds);
  read_table(file, offsetof(Sheet, service_points), service_points, ia.service_points);
  for (const auto& ring : ia.now.endings) {
    std::ranges::copy_if(ring, std::back_inserter(ia.endings), &stats::Ending::endpoint);
  }
  std::ranges::sort(ia.endings, {}, &stats::Ending::at);
  return true;
}

template <class Row>
void compare(std::vector<Row>& rows, const std::vector<Row>& earlier) {
  for (Row& row : rows) {
    if (const Row* old = find(earlier, row.now.number)) row.before = old->now;
  }
}

}  // namespace

bool Endpoint::is_live() const noexcept {
  return now.state >= State::kRequested && now.state <= State::kDisconnecting;
}

uint64_t Endpoint::requests_outstanding() const noexcept {
  return stats::less(now.requests.posted, now.requests.finished);
}

bool Endpoint::awaits_requests() const noexcept {
  // A verbs device tells of a suppressed request only with a later one.
  const bool is_untold =
      now.connection.path == stats::Path::kVerbs && (now.last_flags & DAT_COMPLETION_SUPPRESS_FLAG);
  return now.state == State::kConnected && requests_outstanding() > 0 && !is_untold;
}

Traffic Traffic::of(const stats::Endpoint& r) noexcept {
  // A write with immediate data takes a receive, and may have been counted as it was placed.
  const auto arrived = [&](uint64_t stats::Tally::*part) {
    return stats::less(r.received.*part, r.immediates_received.*part) +
           std::max(r.peer_writes.*part, r.immediates_received.*part);
  };
  return {.out = {stats::less(r.requests.posted, r.binds),
                  r.sent_bytes + r.writes.bytes + r.immediate_writes.bytes + r.peer_reads.bytes},
          .in = {arrived(&stats::Tally::count) + r.peer_reads.count,
                 arrived(&stats::Tally::bytes) + r.reads.bytes}};
}

double Process::seconds_since(base::Time then) const noexcept {
  return std::chrono::duration<double>(read_at - std::clamp(then, {}, std::max(read_at, {})))
      .count();
}

void Process::compare_with(const Process& earlier) {
  interval = seconds_since(earlier.read_at);
  for (Ia& ia : ias) {
    const auto old = std::ranges::find(earlier.ias, ia.inode, &Ia::inode);
    if (old == earlier.ias.end()) continue;
    ia.before = old->now;
    compare(ia.endpoints, old->endpoints);
    compare(ia.srqs, old->srqs);
    compare(ia.evds, old->evds);
    compare(ia.service_points, old->service_points);
  }
}

Process read_process(pid_t pid) {
  Process process{.pid = pid};
  const auto paths = base::descriptors_of(pid, std::string("/memfd:") + stats::kFileName + " ");
  if (paths.empty()) return process;
  for (const std::string& path : paths) {
    struct stat status {};
    const base::Fd file = open_sheet(path, status);
    if (!file || std::ranges::count(process.ias, status.st_ino, &Ia::inode) > 0) continue;
    Ia ia{.inode = status.st_ino};
    if (read_sheet(file, ia)) {
      process.ias.push_back(std::move(ia));
    } else if (ia.now.version != 0) {  // Otherwise it is still being opened.
      ++process.foreign_ias;
    }
  }
  std::ranges::sort(process.ias, {}, [](const Ia& ia) { return ia.now.opened_at; });

  const std::string id = std::to_string(pid);
  const base::Duration offset = clock_offset(id) - clock_offset("self");
  process.read_at = base::Clock::now() + offset;
  // "PID (NAME) STATE ...", where the name may hold anything.
  const std::string line = proc_file(id, "stat");
  const size_t start = line.find('(') + 1;
  const size_t end = line.rfind(") ");
  if (end != line.npos) {
    process.name = line.substr(start, end - start);
    process.is_stopped = line[end + 2] == 'T' || line[end + 2] == 't';
  }
  errno = 0;
  return process;
}

std::vector<Process> read_all_processes() {
  std::vector<Process> processes;
  for (const pid_t pid : base::process_ids()) {
    Process process = read_process(pid);
    if (process.ias.size() + process.foreign_ias > 0) processes.push_back(std::move(process));
  }
  return processes;
}

}  // namespace datstat
