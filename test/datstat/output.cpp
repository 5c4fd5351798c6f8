// datstat as a program: its options, its limits, and what it will not believe or show.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

#include "test/datstat/run.hpp"

namespace test {
namespace {

std::string path_of_sheet() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (read_symlink(entry.path(), closed).string().starts_with("/memfd:udapl-stats"))
      return entry.path();
  }
  fail("this process has no sheet");
}

bool is_plain(const std::string& text) {
  return std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); });
}

/// By a stricter reader than ours.
bool gives_sound_json(pid_t process) {
  return run("'" DATSTAT "' --json " + std::to_string(process) + " | python3 -m json.tool")
             .status == 0;
}

TEST_CASE("a process is listed while it has an IA open") {
  const std::string line =
      " *" + std::to_string(getpid()) + " +datstat_test +" + adapter() + " +2 .*";
  {
    const Pair p;
    CHECK(datstat("").has_line(line));
  }
  CHECK(!datstat("").has_line(line));
  const Output none = datstat("", getpid());
  CHECK(none.status == 1);
  CHECK(none.has("has no IA open"));
}

TEST_CASE("bad arguments are named") {
  for (const char* arguments : {"-i 0", "-i nan", "-i 1x", "-c 2", "-i 1 -c 0", "-t -1", "0", "1 2",
                                "99999999999", "self", "--what"}) {
    CAPTURE(arguments);
    const Output output = datstat(arguments);
    CHECK(output.status == 2);
    CHECK(output.has("datstat: "));
  }
  CHECK(datstat("2147483647").text == "datstat: process 2147483647 does not exist\n");
  CHECK(datstat("--help").status == 0);
}

TEST_CASE("many connections give a summary, the busiest and the most stuck") {
  constexpr std::size_t kConnections = 30;
  SrqFarm farm(kConnections, 8);
  farm.stock(3);
  farm.deliver(24, 3);
  if (farm.server_ia.promises("waits_for_receive")) farm.clients[27].send({});
  const Output all = datstat("-a", getpid());
  CHECK(all.has_line(" +13 .* connected .*"));
  const Output brief = datstat("", getpid());
  CHECK(!brief.has_line(" +13 .* connected .*"));
  CHECK(brief.has_line(" +30 +connected .*"));
  CHECK(brief.has_line(" +The busiest.*\n.*\n +25 .*"));
  CHECK(brief.has_line(" +and [0-9]+ more, which -a shows"));
  if (farm.server_ia.promises("waits_for_receive")) {
    eventually([] { return datstat("", getpid()).has_line(" +The most stuck.*\n.*\n +28 .*"); });
  }
  CHECK(Json().number("ias/1/endpoints") == kConnections);
}

TEST_CASE("the sheet takes memory only for what is in use, and shows all of that") {
  constexpr std::size_t kEndpoints = 1100;  // More than its first part holds, for any size of page.
  Ia ia;
  ia.ep();
  // mlockall gives memory to all that is mapped.
  std::ifstream areas("/proc/self/maps");
  std::size_t mapped = 0;
  for (std::string line; std::getline(areas, line);) {
    if (line.find("udapl-stats") == line.npos) continue;
    mapped +=
        std::stoul(line.substr(line.find('-') + 1), nullptr, 16) - std::stoul(line, nullptr, 16);
  }
  CHECK(mapped > 0);
  CHECK(mapped <= std::size_t{24} * getpagesize());

  for (std::size_t made = 1; made < kEndpoints; ++made) ia.ep({.depth = 1});
  CHECK(Json().number("ias/0/endpoints") == kEndpoints);
}

TEST_CASE("a process's name stays text") {
  Child child([](const Channel& parent) {
    prctl(PR_SET_NAME, "\x1b[2J) T\n\"\\\xff");
    const Ia ia;
    parent.signal();
    parent.await();
  });
  child.await();
  const std::string shown = R"(\x1b[2J) T\x0a"\x5c\xff)";
  for (const Output& output : {datstat(""), datstat("", child.pid())}) {
    CHECK(output.has(shown));
    CHECK(is_plain(output.text));
  }
  CHECK(gives_sound_json(child.pid()));
  const Json json(child.pid());
  CHECK(json.text("name") == shown);
  CHECK(json.text("stopped") == "false");
}

TEST_CASE("a sheet holds no key, address or payload, and cannot be written from outside") {
  Ia ia;
  const Ep sender = ia.ep();
  const Ep receiver = ia.ep();
  connect(sender, receiver);
  const Region source = sender.region(64).fill(1);
  const Region target = receiver.region(64);
  receiver.receive(target);
  sender.write(source, target.remote());
  sender.send(source);
  receiver.receives.success();

  const int file = open(path_of_sheet().c_str(), O_RDONLY | O_CLOEXEC);
  std::string sheet(64 * kKiB, '\0');  // It has the IA and the first endpoints.
  CHECK(read(file, sheet.data(), sheet.size()) == std::ssize(sheet));
  close(file);
  const auto holds = [&](const auto& value) {
    return sheet.find(reinterpret_cast<const char*>(&value), 0, sizeof value) != sheet.npos;
  };
  CHECK(sheet.find(adapter()) != sheet.npos);
  CHECK(!holds(source.address()));
  CHECK(!holds(target.address()));
  CHECK(!holds(*reinterpret_cast<const std::uint64_t*>(source.data)));
  if (ia.device() != "verbs") CHECK(!holds(target.rmr_context));  // A device's may be small.

  const int writable = open(path_of_sheet().c_str(), O_RDWR | O_CLOEXEC);
  CHECK(write(writable, "x", 1) < 0);
  CHECK(ftruncate(writable, 0) < 0);
  close(writable);
}

TEST_CASE("a sheet full of nonsense gives plain text and sound JSON") {
  std::uint64_t version = 0;
  {
    const Ia ia;
    const int real = open(path_of_sheet().c_str(), O_RDONLY | O_CLOEXEC);
    REQUIRE(read(real, &version, sizeof version) == sizeof version);
    close(real);
  }
  // Small values make codes and counts that mean something.
  const std::uint64_t mask = GENERATE(~0ULL, 0x0303'0303'0303'0303ULL, 0x0000'0007'0000'0007ULL);
  std::mt19937_64 dice(mask);
  std::vector<std::uint64_t> words(2048);
  std::ranges::generate(words, [&] { return dice() & mask; });
  words[0] = version;
  const int fake = memfd_create("udapl-stats", MFD_CLOEXEC);
  CHECK(write(fake, words.data(), 8 * words.size()) > 0);
  for (const off_t at : {0, 24 << 20, 28 << 20, 36 << 20}) {  // Each table, after a head of 64 KiB.
    CHECK(pwrite(fake, words.data(), 8 * words.size(), at + (64 << 10)) > 0);
  }
  CHECK(ftruncate(fake, 64 << 20) == 0);
  for (const char* options : {"-t 0", "-a -i 0.01 -c 1"}) {
    const Output output = datstat(options, getpid());
    CHECK(output.status == 0);
    CHECK(is_plain(output.text));
  }
  CHECK(gives_sound_json(getpid()));
  CHECK(Json().number("ias") == 1);

  ++version;
  CHECK(pwrite(fake, &version, sizeof version, 0) > 0);
  expect_problem("other_release", "this datstat cannot read 1 IA.*");
  close(fake);
}

TEST_CASE("another user sees nothing") {
  if (geteuid() != 0) skip("only root can be another user");
  const std::string target = std::to_string(getpid());
  const Ia ia;
  Child stranger([&](const Channel& parent) {
    // By its descriptor, since the path may lead through folders of root's.
    const std::string program = "/proc/self/fd/" + std::to_string(open(DATSTAT, O_RDONLY));
    const bool is_other = setuid(60001) == 0;
    parent.put(is_other);
    if (!is_other) return;
    const Output output = run(program + " " + target);
    CHECK(output.status == 1);
    CHECK(output.has("can be seen only by its own user or by root"));
    CHECK(!run(program).has_line(target + " .*"));
  });
  if (!stranger.get<bool>()) skip("this root cannot be another user");
  CHECK_NOTHROW(stranger.join());
}

}  // namespace
}  // namespace test
