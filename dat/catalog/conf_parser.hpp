// The syntax of dat.conf, as a pure function of its bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dat/catalog/entry.hpp"

namespace dat {

/// A line that is neither an entry nor a comment.
struct SkippedLine {
  unsigned line = 0;
  std::string name;  ///< Its first field, if it has one.
  std::string cause;
  bool malformed = true;  ///< False for a valid line that is not for us, such as a kernel entry.
};

struct ParsedConf {
  std::vector<Entry> entries;
  std::vector<SkippedLine> skipped;
};

/// Accepts any bytes. One bad line never affects another.
ParsedConf parse_conf(std::string_view bytes);

}  // namespace dat
