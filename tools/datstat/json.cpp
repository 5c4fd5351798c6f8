// Snapshots as JSON. datstat(1) describes the members.
#include <charconv>
#include <cstdio>

#include "base/stats/words.hpp"
#include "tools/datstat/format.hpp"
#include "tools/datstat/output.hpp"

namespace datstat {
namespace {

class Json {
 public:
  /// A member of the open object. Empty text, and an id of 0, are null.
  void text(const char* name, std::string_view printable_text) {
    begin(name);
    if (printable_text.empty()) return add("null");
    out_ += '"';
    for (const char letter : printable_text) {
      if (letter == '"' || letter == '\\') out_ += '\\';
      out_ += letter;
    }
    out_ += '"';
  }
  void id(const char* name, uint64_t value) { value == 0 ? text(name, "") : count(name, value); }
  void count(const char* name, uint64_t value) { number(name, value); }
  void real(const char* name, double value) { number(name, value, std::chars_format::fixed, 3); }
  void flag(const char* name, bool value) {
    begin(name);
    add(value ? "true" : "false");
  }

  template <class Fill>
  void object(const char* name, Fill fill) {
    begin(name);
    add("{");
    fill();
    add("}");
  }
  /// Of one object for each item.
  template <class Items, class Fill>
  void array(const char* name, const Items& items, Fill fill) {
    begin(name);
    add("[");
    for (const auto& item : items) object(nullptr, [&] { fill(item); });
    add("]");
  }

  const std::string& whole() const noexcept { return out_; }

 private:
  void add(std::string_view piece) { out_ += piece; }
  void begin(const char* name) {
    if (!out_.empty() && out_.back() != '{' && out_.back() != '[') out_ += ',';
    if (name) out_.append("\"").append(name).append("\":");
  }
  void number(const char* name, auto... value) {
    begin(name);
    char digits[64];
    out_.append(digits, std::to_chars(digits, std::end(digits), value...).ptr);
  }

  std::string out_;
};

class ProcessWriter {
 public:
  ProcessWriter(Json& json, const Process& process, const View& view)
      : json_(json), process_(process), view_(view) {}

  void write() {
    json_.id("pid", process_.pid);
    json_.text("name", printable(process_.name));
    json_.flag("stopped", process_.is_stopped);
    json_.array("ias", process_.ias, [&](const Ia& ia) { write(ia); });
    json_.array("problems", diagnose(process_, view_.patience), [&](const Problem& problem) {
      json_.text("kind", problem.kind);
      json_.id("ia", problem.ia);
      json_.text("text", problem.text);
    });
  }

 private:
  template <class Record>
  void write_counters(const Seen<Record>& seen) {
    json_.object("counters", [&] {
      for (const auto& one : counters_of(seen.now)) json_.count(one.name, one.read(seen.now));
    });
    if (!view_.rates) return;
    json_.object("rates", [&] {
      for (const auto& one : counters_of(seen.now)) {
        if (!one.is_level) json_.real(one.name, view_.figure(process_, seen, one.read));
      }
    });
  }

  template <class Row, class Facts>
  void write_table(const char* name, const std::vector<Row>& rows, Facts facts) {
    json_.array(name, rows, [&](const Row& row) {
      json_.id("number", row.now.number);
      facts(row);
      write_counters(row);
    });
  }

  void write(const stats::Connection& connection, pid_t peer) {
    json_.text("local", text_of(connection.local));
    json_.text("remote", text_of(connection.remote));
    json_.text("path", words_for(connection.path));
    json_.text("path_reason", words_for(connection.detour));
    json_.id("peer_pid", peer);
  }

  void write(const Ia& ia) {
    json_.id("number", &ia - process_.ias.data() + 1);
    json_.text("name", printable(ia.now.name));
    json_.text("address", host_of(ia.now.address));
    json_.real("dat_version", ia.now.dat_version / 10.0);
    write_counters(ia);
    write_table("service_points", ia.service_points, [&](const auto& point) {
      json_.count("qualifier", point.now.qualifier);
      json_.id("evd", point.now.evd);
    });
    write_table("srqs", ia.srqs, [](const auto& /*srq*/) {});
    write_table("evds", ia.evds, [&](const auto& evd) {
      json_.text("takes", streams_of(evd.now.flags));
      json_.flag("waiter", evd.now.has_waiter != 0);
    });
    write_table("endpoints", ia.endpoints, [&](const Endpoint& endpoint) {
      const stats::Endpoint& now = endpoint.now;
      json_.text("state", words_for(now.state));
      write(now.connection, endpoint.peer.pid);
      json_.id("srq", now.srq);
      json_.id("receive_evd", now.receive_evd);
      json_.id("request_evd", now.request_evd);
      json_.real("idle_s", process_.seconds_since(now.moved_at));
    });
    json_.array("ended", ia.endings, [&](const stats::Ending& ending) {
      json_.id("endpoint", ending.endpoint);
      write(ending.connection, ending.connection.peer_pid);
      json_.flag("failed", ending.failed != 0);
      json_.text("cause", printable(ending.cause));
      json_.real("age_s", process_.seconds_since(ending.at));
    });
  }

  Json& json_;
  const Process& process_;
  const View& view_;
};

}  // namespace

void print_json(std::span<const Process> processes, const View& view) {
  Json json;
  json.object(nullptr, [&] {
    json.array("processes", processes,
               [&](const Process& process) { ProcessWriter(json, process, view).write(); });
  });
  std::puts(json.whole().c_str());
}

}  // namespace datstat
