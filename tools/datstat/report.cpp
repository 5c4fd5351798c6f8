// Snapshots as tables for a person.
#include <cstdio>
#include <map>
#include <set>

#include "base/stats/words.hpp"
#include "tools/datstat/format.hpp"
#include "tools/datstat/output.hpp"

namespace datstat {
namespace {

using std::to_string;
using Row = Table::Row;

/// A longer table is cut down to the rows that rank highest.
constexpr size_t kLongestTable = 20;

std::string unless_zero(uint64_t number) { return number == 0 ? "" : to_string(number); }

void append(Row& row, const Row& more) { row.insert(row.end(), more.begin(), more.end()); }

/// At most `most` of those that rank above 0, highest first.
template <class Item, class Rank>
std::vector<const Item*> top(const std::vector<Item>& items, size_t most, Rank rank) {
  std::vector<std::pair<double, const Item*>> ranked;
  for (const Item& item : items) {
    if (const double its = rank(item); its > 0) ranked.emplace_back(-its, &item);
  }
  std::ranges::sort(ranked);
  std::vector<const Item*> chosen;
  for (size_t at = 0; at < std::min(most, ranked.size()); ++at) chosen.push_back(ranked[at].second);
  return chosen;
}

/// Operations and bytes out, and the same in.
struct Flow {
  static Row heading(const View& view) {
    const std::string per = view.rates ? "/S" : "";
    return {"OPS-OUT" + per, "BYTES-OUT" + per, "OPS-IN" + per, "BYTES-IN" + per};
  }

  Flow& add(const Process& process, const Endpoint& endpoint, const View& view) {
    size_t at = 0;
    for (const auto way : {&Traffic::out, &Traffic::in}) {
      for (const auto part : {&stats::Tally::count, &stats::Tally::bytes}) {
        figures[at++] += view.figure(process, endpoint, [&](const stats::Endpoint& record) {
          return Traffic::of(record).*way.*part;
        });
      }
    }
    return *this;
  }
  Row cells() const {
    return {amount(figures[0]), amount(figures[1]), amount(figures[2]), amount(figures[3])};
  }
  /// An operation costs about as much as a KiB.
  double load() const { return 1024 * (figures[0] + figures[2]) + figures[1] + figures[3]; }

  std::array<double, 4> figures{};
};

class IaReport {
 public:
  IaReport(const Process& process, const Ia& ia, const View& view)
      : process_(process), ia_(ia), view_(view) {}

  void print(size_t number) {
    std::printf("\nIA %zu: %s at %s, DAT %u.%u\n", number, printable(ia_.now.name).c_str(),
                host_of(ia_.now.address).c_str(), ia_.now.dat_version / 10,
                ia_.now.dat_version % 10);
    if (view_.all) print_totals();
    print_counters(
        ia_.service_points, "SP", {"QUALIFIER", "EVD"},
        [](const auto& point) {
          return Row{to_string(point.qualifier), unless_zero(point.evd)};
        },
        [](const auto& point) { return 1.0 + point.now.unanswered; });
    print_counters(
        ia_.srqs, "SRQ", {}, [](const auto&) { return Row{}; },
        [](const auto& srq) { return 1.0 + static_cast<double>(srq.now.receives.ran_dry); });
    print_counters(
        ia_.evds, "EVD", {"TAKES", "WAITER"},
        [](const auto& evd) {
          return Row{streams_of(evd.flags), evd.has_waiter ? "yes" : ""};
        },
        [](const auto& evd) { return (1.0 + evd.now.highest) / (1.0 + evd.now.length); });
    print_endpoints();
    print_endings();
    if (!detours_.empty()) std::putchar('\n');
    for (const auto& [detour, mark] : detours_)
      std::printf("  [%zu] %s\n", mark, words_for(detour));
  }

 private:
  template <class Record>
  std::string cell(const stats::Counter<Record>& counter, const Seen<Record>& seen) const {
    return amount(counter.is_level ? static_cast<double>(counter.read(seen.now))
                                   : view_.figure(process_, seen, counter.read));
  }

  template <class Record>
  std::string heading_of(const stats::Counter<Record>& counter) const {
    std::string name = counter.name;
    for (char& letter : name)
      letter = letter == '_' ? '-' : static_cast<char>(std::toupper(letter));
    return name + (view_.rates && !counter.is_level ? "/S" : "");
  }

  void print_totals() const {
    Table table({"COUNTER", "VALUE"});
    for (const auto& counter : stats::kIaCounters) {
      if (counter.read(ia_.now) > 0) table.add({heading_of(counter), cell(counter, ia_)});
    }
    table.print();
  }

  /// The counters of calls, which have an index, are left out unless all is asked for.
  template <class Record, class Facts, class Rank>
  void print_counters(const std::vector<Seen<Record>>& all, const char* kind, const Row& fact_names,
                      Facts facts, Rank rank) const {
    std::vector<stats::Counter<Record>> columns;
    std::ranges::copy_if(counters_of(Record{}), std::back_inserter(columns),
                         [&](const auto& one) { return view_.all || one.index == stats::kByName; });
    Row heading{kind};
    append(heading, fact_names);
    for (const auto& counter : columns) heading.push_back(heading_of(counter));
    Table table(heading);
    const bool is_cut = !view_.all && all.size() > kLongestTable;
    const auto shown = is_cut ? top(all, kLongestTable / 2, rank) : top(all, all.size(), kInOrder);
    for (const Seen<Record>* seen : shown) {
      Row row{to_string(seen->now.number)};
      append(row, facts(seen->now));
      for (const auto& counter : columns) row.push_back(cell(counter, *seen));
      table.add(std::move(row));
    }
    table.print();
    if (is_cut) std::printf("  and %zu more, which -a shows\n", all.size() - shown.size());
  }

  std::string path_of(const stats::Connection& connection) {
    std::string path = words_for(connection.path);
    if (*words_for(connection.detour) == '\0') return path;
    const size_t mark = detours_.emplace(connection.detour, detours_.size() + 1).first->second;
    return path + '[' + to_string(mark) + ']';
  }

  void print_endpoints(const std::vector<const Endpoint*>& endpoints) {
    Row heading{"EP",   "LOCAL",    "REMOTE",   "STATE",  "PATH",
                "PEER", "REQUESTS", "RECEIVES", "WAITING"};
    append(heading, Flow::heading(view_));
    heading.emplace_back("IDLE");
    Table table(heading);
    for (const Endpoint* endpoint : endpoints) {
      const stats::Endpoint& now = endpoint->now;
      Row row{to_string(now.number),
              text_of(now.connection.local),
              text_of(now.connection.remote),
              words_for(now.state),
              path_of(now.connection),
              unless_zero(endpoint->peer.pid),
              to_string(endpoint->requests_outstanding()),
              now.srq != 0 ? "SRQ " + to_string(now.srq) : to_string(now.receives.available()),
              to_string(now.messages_waiting)};
      append(row, Flow().add(process_, *endpoint, view_).cells());
      row.push_back(duration(process_.seconds_since(now.moved_at)));
      table.add(std::move(row));
    }
    table.print();
  }

  void print_summary() {
    std::map<std::pair<std::string, std::string>, std::pair<size_t, Flow>> groups;
    for (const Endpoint& endpoint : ia_.endpoints) {
      auto& [count, flow] =
          groups[{words_for(endpoint.now.state), path_of(endpoint.now.connection)}];
      ++count;
      flow.add(process_, endpoint, view_);
    }
    Row heading{"EPS", "STATE", "PATH"};
    append(heading, Flow::heading(view_));
    Table table(heading);
    for (const auto& [kind, sums] : groups) {
      Row row{to_string(sums.first), kind.first, kind.second};
      append(row, sums.second.cells());
      table.add(std::move(row));
    }
    table.print();
  }

  void print_endpoints() {
    const std::vector<Endpoint>& all = ia_.endpoints;
    if (view_.all || all.size() <= kLongestTable)
      return print_endpoints(top(all, all.size(), kInOrder));
    print_summary();
    const auto print_top = [&](const char* title, auto rank) {
      const auto chosen = top(all, kLongestTable / 2, rank);
      if (!chosen.empty()) std::printf("\n  %s; -a shows all:", title);
      print_endpoints(chosen);
    };
    print_top("The busiest",
              [&](const Endpoint& one) { return Flow().add(process_, one, view_).load(); });
    print_top("The most stuck", [&](const Endpoint& one) { return seconds_stuck(process_, one); });
  }

  void print_endings() {
    Table table({"ENDED", "EP", "LOCAL", "REMOTE", "PATH", "PEER", "CAUSE"});
    for (const stats::Ending& ending : ia_.endings) {
      const stats::Connection& connection = ending.connection;
      table.add({duration(process_.seconds_since(ending.at)) + " ago", to_string(ending.endpoint),
                 text_of(connection.local), text_of(connection.remote), path_of(connection),
                 unless_zero(connection.peer_pid), printable(ending.cause)});
    }
    table.print();
  }

  static constexpr auto kInOrder = [](const auto& /*any*/) { return 1.0; };

  const Process& process_;
  const Ia& ia_;
  const View& view_;
  std::map<stats::Detour, size_t> detours_;  // With their marks.
};

}  // namespace

void print_list(std::span<const Process> processes, const View& view) {
  if (processes.empty()) std::puts("No process that you may see has an IA open.");
  Row heading{"PID", "COMMAND", "ADAPTERS", "CONNECTIONS"};
  append(heading, Flow::heading(view));
  heading.emplace_back("PROBLEMS");
  Table table(heading);
  for (const Process& process : processes) {
    std::set<std::string> names;
    size_t connections = 0;
    Flow flow;
    for (const Ia& ia : process.ias) {
      names.insert(printable(ia.now.name));
      connections += std::ranges::count_if(ia.endpoints, &Endpoint::is_live);
      for (const Endpoint& endpoint : ia.endpoints) flow.add(process, endpoint, view);
    }
    std::string adapters;
    for (const std::string& name : names) adapters += (adapters.empty() ? "" : ",") + name;
    Row row{to_string(process.pid), printable(process.name), adapters, to_string(connections)};
    append(row, flow.cells());
    row.push_back(unless_zero(diagnose(process, view.patience).size()));
    table.add(std::move(row));
  }
  table.print("");
}

void print_report(const Process& process, const View& view) {
  std::printf("Process %d: %s\n", process.pid, printable(process.name).c_str());
  for (size_t index = 0; index < process.ias.size(); ++index) {
    IaReport(process, process.ias[index], view).print(index + 1);
  }
  const std::vector<Problem> problems = diagnose(process, view.patience);
  if (!problems.empty()) std::putchar('\n');
  for (const Problem& problem : problems) {
    const bool names_ia = problem.ia != 0 && process.ias.size() > 1;
    const std::string place = names_ia ? "IA " + to_string(problem.ia) + ": " : "";
    std::printf("! %s%s\n", place.c_str(), problem.text.c_str());
  }
}

}  // namespace datstat
