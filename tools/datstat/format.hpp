// Values as text.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.hpp"

namespace datstat {

/// With every byte but printable ASCII as \xNN, so that no terminal takes it for a command.
std::string printable(std::string_view text);

/// The same for a field of a sheet, which may lack its terminator.
template <size_t kSize>
std::string printable(const std::array<char, kSize>& field) {
  const std::string_view text(field.data(), kSize);
  return printable(text.substr(0, text.find('\0')));
}

/// Empty unless it is IPv4 or IPv6.
std::string text_of(const base::Address& address);
/// The same, without the port.
std::string host_of(const base::Address& address);
/// "dto,conn", for DAT_EVD_FLAGS.
std::string streams_of(uint32_t flags);
/// "99999", "123k", "4.56G".
std::string amount(double value);
/// "0.3 s", "40 s", "12 min", "5 h".
std::string duration(double seconds);
/// "1 connection", "2 connections".
std::string counted(uint64_t count, const char* noun);

/// Columns as wide as their widest cell. An empty cell shows as "-".
class Table {
 public:
  using Row = std::vector<std::string>;

  explicit Table(Row heading) : rows_{std::move(heading)} {}

  void add(Row row) { rows_.push_back(std::move(row)); }
  /// Nothing if it has no row. One that is indented comes after an empty line.
  void print(const char* indent = "  ") const;

 private:
  std::vector<Row> rows_;
};

}  // namespace datstat
