#include "udapl/adapter.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <vector>

#include "dat/log.hpp"
#include "provider/iwarp/device.hpp"
#include "provider/shm/device.hpp"
#include "provider/tavor/error.hpp"
#include "provider/tavor/interface.hpp"
#include "provider/verbs/device.hpp"
#include "udapl/result.hpp"

namespace udapl {
namespace {

using tavor::Transport;

struct InstanceData {
  std::vector<std::string> words;  // All but the settings.
  tavor::Settings settings;

  bool is(std::string_view kind, size_t word_count) const {
    return words.size() == word_count && tavor::same_word(words[0], kind);
  }

  /// The port, if this is OpenFabrics' "NAME PORT" or "NAME".
  std::optional<uint8_t> openfabrics_port() const {
    // "tcp-eth0" is an adapter's name in the place of its instance data.
    if (words.size() == 1 && !is("tcp", 1) && !is("verbs", 1) && !words[0].starts_with("tcp-"))
      return 0;
    if (words.size() != 2 || is("local", 2)) return std::nullopt;
    uint8_t port = 0;
    const std::string_view text = words[1];
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), port);
    return problem == std::errc{} && end == text.end() ? std::optional(port) : std::nullopt;
  }
};

InstanceData parse(std::string_view text) {
  InstanceData data;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (word.find('=') != word.npos) {
      if (!data.settings.parse(word)) throw Refusal(bad_argument(1));
    } else if (!word.empty()) {
      data.words.emplace_back(word);
    }
  }
  return data;
}

std::unique_ptr<Transport> open_software(const tavor::Address& address,
                                         const tavor::Settings& settings) {
  auto transport = std::make_unique<Transport>(settings);
  if (settings.shm) transport->add(shm::make_device(*transport));
  transport->add(iwarp::make_device(*transport));
  transport->start(address);
  return transport;
}

std::unique_ptr<Transport> open_verbs(const std::string& name, unsigned port,
                                      const tavor::Settings& settings) {
  if constexpr (DAT_HAS_VERBS) {
    const tavor::Address address = verbs::locate(name, port);
    auto transport = std::make_unique<Transport>(settings);
    transport->add(verbs::make_device(*transport, address));
    transport->start(address);
    return transport;
  }
  dat::log(dat::Log::kError, "this library was built without rdma-core");
  tavor::fail(name.c_str(), ENODEV);
}

}  // namespace

std::unique_ptr<Transport> open_adapter(std::string_view instance_data) {
  const InstanceData data = parse(instance_data);
  if (data.is("local", 1)) return open_software(*tavor::Address::parse("127.0.0.1"), data.settings);
  if (data.is("tcp", 2)) return open_software(tavor::address_of(data.words[1]), data.settings);
  if (data.is("verbs", 2)) return open_verbs(data.words[1], 0, data.settings);
  if (const auto port = data.openfabrics_port())
    return open_verbs(data.words[0], *port, data.settings);

  dat::log(dat::Log::kError, "instance data '%.*s' is not 'local', 'tcp IFNAME' or 'verbs IFNAME'",
           static_cast<int>(instance_data.size()), instance_data.data());
  throw Refusal(bad_argument(1));
}

}  // namespace udapl
