#include "dapltest/statistics.hpp"

namespace dapltest {

std::string statistics_table(const Load& load, const Totals& totals, Seconds taken) {
  const double seconds = taken.count();
  const auto row = [&](const char* label, double bytes) {
    return text("\n%-17s: %12.2f MB - %10.2f MB/Sec", label, bytes / 1e6, bytes / 1e6 / seconds);
  };
  return text("----- Stats ---- : %u threads, %u EPs\n", load.threads, load.endpoints) +
         text("Total WQE        : %12.2f WQE/Sec\n", totals.operations / seconds) +
         text("Total Time       : %12.2f sec", seconds) + row("Total Send", totals.bytes_sent) +
         row("Total Recv", totals.bytes_received) + row("Total RDMA Read", totals.bytes_read) +
         row("Total RDMA Write", totals.bytes_written);
}

}  // namespace dapltest
