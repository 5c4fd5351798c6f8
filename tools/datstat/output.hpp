// The forms in which snapshots go to the standard output.
#pragma once

#include <span>

#include "base/stats/counters.hpp"
#include "tools/datstat/diagnosis.hpp"

namespace datstat {

struct View {
  /// What `read` gives of a record, or how fast that has grown.
  template <class Record, class Read>
  double figure(const Process& process, const Seen<Record>& seen, Read read) const {
    if (!rates) return static_cast<double>(read(seen.now));
    const auto growth = static_cast<double>(stats::less(read(seen.now), read(seen.before)));
    return process.interval > 0 ? growth / process.interval : 0;
  }

  bool rates = false;
  bool all = false;     // However many rows that makes.
  double patience = 2;  // As for diagnose().
};

// report.cpp
void print_list(std::span<const Process> processes, const View& view);
void print_report(const Process& process, const View& view);

// json.cpp
/// On one line.
void print_json(std::span<const Process> processes, const View& view);

}  // namespace datstat
