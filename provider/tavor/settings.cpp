#include "provider/tavor/settings.hpp"

#include <strings.h>

#include <charconv>

#include "dat/log.hpp"

namespace tavor {
namespace {

struct Switch {
  std::string_view name;
  bool Settings::*field;
};

struct Number {
  std::string_view name;
  uint32_t Settings::*field;
  uint32_t least;
  uint32_t most;
};

constexpr Switch kSwitches[] = {
    {"shm", &Settings::shm},
    {"direct", &Settings::direct},
    {"crc", &Settings::crc},
    {"splice", &Settings::splice},
};

constexpr Number kNumbers[] = {
    {"connect_retry_ms", &Settings::connect_retry_ms, 0, 3'600'000},
    {"mpa_revision", &Settings::mpa_revision, 1, 2},
    {"dead_peer_s", &Settings::dead_peer_s, 2, 3600},
    {"cq_count", &Settings::cq_count, 0, 65535},
    {"cq_usec", &Settings::cq_usec, 0, 10'000'000},
    {"device_depth", &Settings::device_depth, 1, 1'048'576},
};

}  // namespace

bool same_word(std::string_view a, std::string_view b) noexcept {
  return a.size() == b.size() && strncasecmp(a.data(), b.data(), a.size()) == 0;
}

bool Settings::parse(std::string_view word) noexcept {
  const size_t equals = word.find('=');
  const std::string_view name = word.substr(0, equals);
  const std::string_view value = word.substr(equals == word.npos ? word.size() : equals + 1);
  const int shown = static_cast<int>(word.size());

  for (const Switch& setting : kSwitches) {
    if (!same_word(name, setting.name)) continue;
    this->*setting.field = same_word(value, "on");
    if (this->*setting.field || same_word(value, "off")) return true;
    dat::log(dat::Log::kError, "'%.*s': the value must be on or off", shown, word.data());
    return false;
  }
  for (const Number& setting : kNumbers) {
    if (!same_word(name, setting.name)) continue;
    uint32_t& number = this->*setting.field;
    const auto [end, problem] = std::from_chars(value.begin(), value.end(), number);
    const bool in_range = number >= setting.least && number <= setting.most;
    if (problem == std::errc{} && end == value.end() && in_range) return true;
    dat::log(dat::Log::kError, "'%.*s': the value must be a number from %u to %u", shown,
             word.data(), setting.least, setting.most);
    return false;
  }
  dat::log(dat::Log::kError, "'%.*s' is not a setting; dat.conf(5) lists them", shown, word.data());
  return false;
}

}  // namespace tavor
