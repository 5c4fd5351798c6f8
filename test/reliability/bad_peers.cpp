// Peers on this host that break the shared-memory protocol.
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

#include "base/error.hpp"
#include "provider/shm/layout.hpp"
#include "provider/shm/socket.hpp"
#include "test/reliability/ring_trial.hpp"
#include "test/support/dice.hpp"
#include "test/support/fixtures.hpp"

namespace test {
namespace {

TEST_CASE("no record harms the reader of a ring") {
  RingTally tally;
  const std::size_t trials = scaled(1000);
  for (std::size_t seed = 0; seed < trials; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    std::vector<std::uint8_t> script(1000);
    for (std::uint8_t& byte : script) byte = dice.below(256);
    REQUIRE_NOTHROW(run_ring_trial(script, tally));
  }
  // The trials get far enough to mean something.
  CHECK(tally.established > trials);
  CHECK(tally.succeeded > trials);
  CHECK(tally.failed > trials);
}

/// Second views of the library's files of that name, which stay when it lets go of its own.
template <class Layout>
std::vector<Layout*> views_of(std::string_view name) {
  std::vector<void*> mapped;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(name) == line.npos) continue;
    mapped.push_back(reinterpret_cast<void*>(std::stoull(line, nullptr, 16)));
  }
  std::vector<Layout*> views;
  views.reserve(mapped.size());
  for (void* first : mapped) {
    views.push_back(static_cast<Layout*>(mremap(first, 0, sizeof(Layout), MREMAP_MAYMOVE)));
  }
  return views;
}

// It races this process's own progress thread on purpose.
__attribute__((no_sanitize("thread"))) void scribble(shm::ChannelFile* channel, Dice& dice) {
  auto* words = reinterpret_cast<volatile std::uint64_t*>(channel);
  for (std::size_t i = 0; i < sizeof *channel / sizeof *words; ++i) {
    // A header is ignored unless it has the number of the next record, which is low.
    words[i] = dice.roll() & (i * sizeof *words % sizeof(shm::Slot) == 0 ? ~0xff00ULL : ~0ULL);
  }
}

TEST_CASE("a peer that scribbles on its channel breaks only its own connections") {
  const std::uint64_t seed = GENERATE(1, 2, 3);
  RemotePair p([&](const Ep&, const Channel&) {
    const auto channels = views_of<shm::ChannelFile>("udapl-channel");
    const auto doorbells = views_of<shm::Doorbell>("udapl-doorbell");
    for (Dice dice(seed);;) {
      scribble(channels.at(0), dice);
      for (shm::Doorbell* doorbell : doorbells) doorbell->rung = ~std::uint64_t{0};
    }
  });
  Ia other;
  const Ep near = p.ia.ep();
  const Ep far = other.ep();
  connect(far, near);

  const Region memory = p.ia.region(3 * kKiB);
  p.ep.receive(memory.slot(1, kKiB), 0);
  p.ep.send(memory.slot(1, kKiB), 0);
  eventually([&] {
    expect_working(far, near);
    p.ia.listener().requests.expect_empty();  // A poll of the first lane.
    return p.ep.state() == DAT_EP_STATE_DISCONNECTED;
  });
  p.ep.connection.expect_end();
  p.ep.receives.expect_settled(1);
  p.ep.requests.expect_settled(1);
  CHECK((memory.slot(0, kKiB).blank() && memory.slot(2, kKiB).blank()));
  must(dat_lmr_free(memory.lmr));
  expect_working(near, far);
}

base::Address address_of(Service service) {
  return base::Address::from(*service.ia_address())->with_port(service.qualifier);
}

void await_input(const base::Fd& socket) {
  pollfd request{.fd = socket.get(), .events = POLLIN};
  expect(poll(&request, 1, deadline() / kMillisecond) == 1, "the library answers");
}

std::string socket_of(Service service) { return shm::socket_name(address_of(service)); }

/// Whether the library has hung up, after any number of messages.
bool hangs_up(const base::Fd& socket) {
  pollfd request{.fd = socket.get(), .events = POLLRDHUP};
  return poll(&request, 1, deadline() / kMillisecond) == 1;
}

TEST_CASE("a dialler that sends nonsense is hung up on, and the next is served") {
  Ia ia;
  const Service service = ia.listener().service;
  const base::Fd socket = shm::dial(socket_of(service));
  const auto send = [&](shm::Message::Kind kind, std::initializer_list<int> files) {
    shm::send_message(socket, kind, 1, address_of(service), files);
  };
  const base::Fd unsealed = base::Fd::open([] { return memfd_create("unsealed", 0); });
  REQUIRE(ftruncate(unsealed.get(), sizeof(shm::ChannelFile)) == 0);
  const base::Fd doorbell = base::make_memory_file("doorbell", sizeof(shm::Doorbell));
  const base::Fd wake = base::make_eventfd();

  SECTION("a short message") { REQUIRE(write(socket.get(), "?", 1) == 1); }
  SECTION("a channel with no files") {
    send(shm::Message::Kind::kHello, {});
    send(shm::Message::Kind::kJoin, {});
  }
  SECTION("a channel that could shrink") {
    send(shm::Message::Kind::kHello, {});
    send(shm::Message::Kind::kJoin, {doorbell.get(), wake.get(), unsealed.get()});
  }
  SECTION("a channel that is too short") {
    send(shm::Message::Kind::kHello, {});
    send(shm::Message::Kind::kJoin, {doorbell.get(), wake.get(), doorbell.get()});
  }
  CHECK(hangs_up(socket));
  ia.listener().requests.expect_empty();
  Ia other;
  CHECK_NOTHROW(connect(other.ep(), ia.ep()));
}

TEST_CASE("silent diallers do not lock a real one out") {
  Ia ia;
  std::vector<base::Fd> silent;
  while (silent.size() < 300) {
    if (base::Fd socket = shm::dial(socket_of(ia.listener().service)))
      silent.push_back(std::move(socket));
  }
  Ia other;
  CHECK_NOTHROW(connect(other.ep(), ia.ep()));
  CHECK(hangs_up(silent.front()));
}

TEST_CASE("a dialler that is hung up on tries again, and one that is refused goes to TCP") {
  Ia ia;
  const Service service = ia.unused_service();
  const base::Fd listener = shm::listen_at(socket_of(service));
  const auto next_dialler = [&] {
    await_input(listener);
    return shm::accept_from(listener);
  };
  const Ep ep = ia.ep();
  must(ep.try_connect(service));
  next_dialler();
  const base::Fd second = next_dialler();
  ep.connection.expect_empty();
  // Nothing listens on TCP, so it asks again until it gives up.
  shm::send_message(second, shm::Message::Kind::kRefusal, 1, address_of(service));
  eventually([&] {
    if (const base::Fd next = shm::accept_from(listener)) {
      shm::send_message(next, shm::Message::Kind::kRefusal, 1, address_of(service));
    }
    return ep.state() == DAT_EP_STATE_DISCONNECTED;
  });
  ep.expect(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

}  // namespace
}  // namespace test
