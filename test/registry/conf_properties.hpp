// What must hold of the dat.conf parser on any bytes. Shared by the fuzzer and the seeded test.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "dat/catalog/conf_parser.hpp"

namespace test {

inline std::string escaped_field(std::string_view field) {
  std::string text = "\"";
  for (const char c : field) text.append({'\\', c});
  return text + "\"";
}

inline std::string written(const dat::Entry& entry) {
  return escaped_field(entry.key.name) + " u" + entry.key.version.text() +
         (entry.key.thread_safe ? " threadsafe" : " nonthreadsafe") + " default " +
         escaped_field(entry.library) + " id.1.0 " + escaped_field(entry.instance_data) + " " +
         escaped_field(entry.platform_data);
}

/// The first property that `bytes` break, or null.
inline const char* broken_property(std::string_view bytes) {
  const dat::ParsedConf conf = dat::parse_conf(bytes);
  std::set<unsigned> lines;
  for (const dat::SkippedLine& skipped : conf.skipped) {
    if (skipped.cause.empty()) return "a skipped line has a cause";
    if (!lines.insert(skipped.line).second) return "a line has one outcome";
  }
  for (dat::Entry entry : conf.entries) {
    if (!lines.insert(entry.line).second) return "a line has one outcome";
    if (entry.key.name.empty() || entry.key.name != entry.key.info().ia_name)
      return "a name fits DAT_PROVIDER_INFO";
    entry.line = 1;
    if (dat::parse_conf(written(entry)).entries != std::vector{entry})
      return "an entry can be written back";
  }

  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return nullptr;  // UTF-16.
  const dat::Entry last{{"last"}, "library", "data"};
  dat::ParsedConf longer = dat::parse_conf(std::string(bytes) + "\n" + written(last));
  if (longer.entries.empty() || longer.entries.back().key != last.key)
    return "no line spoils the next";
  longer.entries.pop_back();
  return longer.entries == conf.entries ? nullptr : "no line changes an earlier one";
}

}  // namespace test
