// datstat: shows what the IAs of running processes are doing, and what is wrong with them.
#include <getopt.h>

#include <charconv>
#include <cstdio>
#include <cstring>
#include <thread>

#include "tools/datstat/format.hpp"
#include "tools/datstat/output.hpp"
#include "tools/datstat/peers.hpp"

namespace datstat {
namespace {

enum ExitStatus { kFine, kFault, kBadUsage };

constexpr char kUsage[] =
    "usage: datstat [-a] [-i SECONDS [-c COUNT]] [-t SECONDS] [--json] [PID]\n"
    "Lists the processes that have an IA open, or shows one and what is wrong with it.\n"
    "  -a, --all                every row and counter, however many there are\n"
    "  -i, --interval SECONDS   rates, again and again\n"
    "  -c, --count COUNT        only so many times\n"
    "  -t, --threshold SECONDS  a wait of this length is a problem (default 2)\n"
    "      --json               for scripts: one line for each report\n";

/// Longer than a round trip.
constexpr double kSecondLook = 0.1;
constexpr double kLongestTime = 1e6;

struct BadUsage : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Options {
  View view;
  bool json = false;
  double interval = 0;
  uint64_t count = 0;  // 0 for no end.
  pid_t pid = 0;       // 0 for all.
};

template <class Value>
Value parse(std::string_view text, const char* what, Value least, Value most) {
  Value value{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  if (problem == std::errc{} && end == text.end() && value >= least && value <= most) return value;
  throw BadUsage('"' + printable(text) + "\" is not " + what);
}

std::vector<Process> read_targets(pid_t pid) {
  if (pid == 0) return read_all_processes();
  std::vector<Process> one;
  const Process& process = one.emplace_back(read_process(pid));
  if (process.ias.size() + process.foreign_ias > 0) return one;
  const int error = errno;
  throw std::runtime_error(
      "process " + std::to_string(pid) +
      (error == 0        ? " has no IA open"
       : error == ENOENT ? " does not exist"
       : error == EACCES
           ? " can be seen only by its own user or by root; by root alone if it has changed user"
           : std::string(": ") + std::strerror(error)));
}

/// Reads them again after a pause.
std::vector<Process> read_again(const std::vector<Process>& earlier, pid_t pid, double pause) {
  std::this_thread::sleep_for(std::chrono::duration<double>(pause));
  std::vector<Process> processes = read_targets(pid);
  for (Process& process : processes) {
    const auto old = std::ranges::find(earlier, process.pid, &Process::pid);
    if (old != earlier.end()) process.compare_with(*old);
  }
  return processes;
}

void show(std::vector<Process>& processes, const Options& options) {
  if (options.pid == 0) {
    find_peers(processes, processes);
  } else {
    find_peers(processes, read_neighbours(processes.front()));
  }
  if (options.json) {
    print_json(processes, options.view);
  } else if (options.pid == 0) {
    print_list(processes, options.view);
  } else {
    print_report(processes.front(), options.view);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) {
    throw std::system_error(errno, std::generic_category(), "writing the report");
  }
}

void watch(const Options& options) {
  std::vector<Process> processes = read_targets(options.pid);
  if (options.interval == 0) {
    const auto is_unclear = [&](const Process& one) {
      return needs_second_look(one, options.view.patience);
    };
    if (std::ranges::any_of(processes, is_unclear))
      processes = read_again(processes, options.pid, kSecondLook);
    return show(processes, options);
  }
  for (uint64_t shown = 0; options.count == 0 || shown < options.count; ++shown) {
    processes = read_again(processes, options.pid, options.interval);
    if (shown > 0 && !options.json) std::putchar('\n');
    show(processes, options);
  }
}

ExitStatus run(int argc, char** argv) {
  enum { kJson = 256, kVersion };
  constexpr option kOptions[] = {
      {"all", no_argument, nullptr, 'a'},
      {"count", required_argument, nullptr, 'c'},
      {"interval", required_argument, nullptr, 'i'},
      {"threshold", required_argument, nullptr, 't'},
      {"json", no_argument, nullptr, kJson},
      {"help", no_argument, nullptr, 'h'},
      {"version", no_argument, nullptr, kVersion},
      {},
  };
  Options options;
  for (int option; (option = getopt_long(argc, argv, "ac:i:t:h", kOptions, nullptr)) != -1;) {
    switch (option) {
      case 'a': options.view.all = true; break;
      case 'c': options.count = parse<uint64_t>(optarg, "a count", 1, UINT64_MAX); break;
      case 'i':
        options.interval = parse(optarg, "an interval of 0.01 s or more", 0.01, kLongestTime);
        break;
      case 't':
        options.view.patience = parse(optarg, "a number of seconds", 0.0, kLongestTime);
        break;
      case kJson: options.json = true; break;
      case 'h': std::fputs(kUsage, stdout); return kFine;
      case kVersion: std::puts("datstat " UDAPL_VERSION); return kFine;
      default: std::fputs(kUsage, stderr); return kBadUsage;
    }
  }
  if (argc - optind > 1) throw BadUsage("give one process id at most");
  if (options.count > 0 && options.interval == 0) throw BadUsage("-c needs -i");
  if (optind < argc) options.pid = parse<pid_t>(argv[optind], "a process id", 1, INT32_MAX);
  options.view.rates = options.interval > 0;
  watch(options);
  return kFine;
}

}  // namespace
}  // namespace datstat

int main(int argc, char** argv) {
  try {
    return datstat::run(argc, argv);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "datstat: %s\n", failure.what());
    return dynamic_cast<const datstat::BadUsage*>(&failure) ? datstat::kBadUsage : datstat::kFault;
  }
}
