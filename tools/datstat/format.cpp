#include "tools/datstat/format.hpp"

#include <dat/udat.h>

#include <algorithm>
#include <cstdio>

namespace datstat {
namespace {

std::string with_unit(double value, int decimals, const char* unit) {
  char text[64];
  std::snprintf(text, sizeof text, "%.*f%s", decimals, value, unit);
  return text;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr char kDigits[] = "0123456789abcdef";
  std::string shown;
  for (const unsigned char byte : text) {
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      shown += static_cast<char>(byte);
    } else {
      shown += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    }
  }
  return shown;
}

std::string text_of(const base::Address& address) {
  const bool is_ip = address.family() == AF_INET || address.family() == AF_INET6;
  return is_ip ? address.text().data() : "";
}

std::string host_of(const base::Address& address) {
  const std::string text = text_of(address);
  return text.substr(0, text.rfind(':'));
}

std::string streams_of(uint32_t flags) {
  constexpr std::pair<uint32_t, const char*> kStreams[] = {
      {DAT_EVD_DTO_FLAG, "dto"}, {DAT_EVD_RMR_BIND_FLAG, "bind"}, {DAT_EVD_CONNECTION_FLAG, "conn"},
      {DAT_EVD_CR_FLAG, "cr"},   {DAT_EVD_ASYNC_FLAG, "async"},   {DAT_EVD_SOFTWARE_FLAG, "soft"}};
  std::string names;
  for (const auto& [flag, name] : kStreams) {
    if (flags & flag) names.append(names.empty() ? "" : ",").append(name);
  }
  return names;
}

std::string amount(double value) {
  if (value < 100'000) return with_unit(value, value > 0 && value < 0.95 ? 1 : 0, "");
  constexpr std::array kUnits{"", "k", "M", "G", "T", "P", "E"};
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < kUnits.size(); ++unit) value /= 1000;
  return with_unit(value, value < 10 ? 2 : value < 100 ? 1 : 0, kUnits[unit]);
}

std::string duration(double seconds) {
  if (seconds < 120) return with_unit(seconds, seconds < 10 ? 1 : 0, " s");
  return seconds < 7200 ? with_unit(seconds / 60, 0, " min") : with_unit(seconds / 3600, 0, " h");
}

std::string counted(uint64_t count, const char* noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

void Table::print(const char* indent) const {
  if (rows_.size() == 1) return;
  std::vector<size_t> widths(rows_.front().size());
  for (const Row& row : rows_) {
    for (size_t at = 0; at + 1 < row.size(); ++at)
      widths[at] = std::max(widths[at], row[at].size());
  }
  if (*indent) std::putchar('\n');
  for (const Row& row : rows_) {
    for (size_t at = 0; at < row.size(); ++at) {
      std::printf("%s%-*s", at == 0 ? indent : "  ", static_cast<int>(widths[at]),
                  row[at].empty() ? "-" : row[at].c_str());
    }
    std::putchar('\n');
  }
}

}  // namespace datstat
