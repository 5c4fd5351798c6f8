#include "dapltest/statistics.hpp"

#include <cinttypes>

namespace dapltest {
namespace {

double microseconds(Clock::duration time) noexcept { return Seconds(time).count() * 1e6; }

double mean(const Samples& samples) noexcept {
  return microseconds(samples.sum) / static_cast<double>(samples.count);
}

std::string row(const char* label, const std::string& value) {
  return text("    %-28s : %s\n", label, value.c_str());
}

std::string section(const char* title, const Samples& samples) {
  return text("\n%s\n", title) + row("Arithmetic mean", text("%.3f us", mean(samples))) +
         row("maximum", text("%.3f us", microseconds(samples.most))) +
         row("minimum", text("%.3f us", microseconds(samples.least)));
}

}  // namespace

std::string statistics_table(const Load& load, const Totals& totals, Seconds taken) {
  const double seconds = taken.count();
  const auto flow = [&](const char* label, double bytes) {
    return text("\n%-17s: %12.2f MB - %10.2f MB/Sec", label, bytes / 1e6, bytes / 1e6 / seconds);
  };
  return text("----- Stats ---- : %u threads, %u EPs\n", load.threads, load.endpoints) +
         text("Total WQE        : %12.2f WQE/Sec\n", totals.operations / seconds) +
         text("Total Time       : %12.2f sec", seconds) + flow("Total Send", totals.bytes_sent) +
         flow("Total Recv", totals.bytes_received) + flow("Total RDMA Read", totals.bytes_read) +
         flow("Total RDMA Write", totals.bytes_written);
}

std::string statistics_table(const PerformanceTest& test, const Timings& timings) {
  const double seconds = timings.taken.count();
  const double megabytes = static_cast<double>(test.shape.bytes()) * test.iterations / (1 << 20);
  const double cpu_percent = 100 * (timings.cpu / timings.taken);
  const double rate = test.iterations / seconds;
  return "------------------------- Statistics -------------------------\n\n" +
         row("Mode", test.poll ? "POLLING" : "BLOCKING") +
         row("Operation Type", test.transfer == Transfer::kRead ? "RDMA READ" : "RDMA WRITE") +
         row("Number of Operations", std::to_string(test.iterations)) +
         row("Segment Size", std::to_string(test.shape.segment_size)) +
         row("Number of Segments", std::to_string(test.shape.segments)) +
         row("Pipeline Length", std::to_string(test.depth)) + "\n" +
         row("Total Time", text("%.6f sec", seconds)) +
         row("Total Data Exchanged", text("%.2f MB", megabytes)) +
         row("CPU Utilization", text("%.2f", cpu_percent)) +
         row("Operation Throughput", text("%.2f ops/sec", rate)) +
         row("Bandwidth", text("%.2f MB/sec", megabytes / seconds)) +
         section("Latency", timings.latency) + section("Time Per Post", timings.post) +
         section("Time Per Reap", timings.reap) +
         "\nNOTE: 1 MB = 1048576 B. CPU Utilization is this process's, in percent of one core.\n" +
         text("raw: %s, %u, %" PRIu64 ", %u, %u, %.2f, %.2f, %.2f, %.3f, %.3f, %.3f",
              name_of(test.transfer), test.iterations, test.shape.segment_size, test.shape.segments,
              test.depth, cpu_percent, rate, megabytes / seconds, mean(timings.latency),
              mean(timings.post), mean(timings.reap));
}

}  // namespace dapltest
