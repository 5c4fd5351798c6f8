// Sending by lent pages: a splicer alone, where each case can be provoked, and in a connection.
#include "provider/iwarp/splicer.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <filesystem>

#include "test/reliability/seccomp.hpp"
#include "test/support/fixtures.hpp"

namespace test {
namespace {

constexpr int kSends = 6;

/// A splicer on one end of a socket, which sends the pattern of seed 1.
class Wire {
 public:
  Wire() {
    int ends[2];
    expect(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "a socket is made");
    near = iwarp::Socket(base::Fd::adopt(ends[0]));
    far = iwarp::Socket(base::Fd::adopt(ends[1]));
  }

  /// Offers the next bytes in uneven pieces, then overwrites them. Says how many chunks it lent.
  uint32_t send(size_t size, uint32_t answers) {
    const Region bytes = Region{buffer_.data(), size}.fill(1, sent);
    const iovec pieces[] = {{bytes.data, 20},
                            {bytes.data + 20, size / 3},
                            {bytes.data + 20 + size / 3, size - size / 3 - 20}};
    sent += splicer_.send_by_ring(near, pieces, size, answers);
    bytes.wipe();
    return splicer_.lend_until(answers + 1);
  }

  void expect_all_to_arrive() {
    while (const size_t size = far.receive(std::as_writable_bytes(std::span(buffer_)))) {
      expect(Region{buffer_.data(), size}.holds(1, received_), "the bytes are right");
      received_ += size;
    }
    expect(received_ == sent, "what was taken arrives, and no more");
  }

  iwarp::Socket near{{}};
  iwarp::Socket far{{}};
  size_t sent = 0;

 private:
  iwarp::Splicer splicer_;
  std::vector<uint8_t> buffer_ = std::vector<uint8_t>(kMiB);
  size_t received_ = 0;
};

TEST_CASE("a full socket takes part of a chunk, and the stream goes on from there") {
  Wire wire;
  uint32_t lent = 0;
  for (uint32_t n = 0; n < kSends; ++n) {
    const size_t before = wire.sent;
    lent += wire.send(kMiB, n);
    CHECK(wire.sent - before < kMiB);
    wire.expect_all_to_arrive();
  }
  CHECK(lent > 0);
}

TEST_CASE("a chunk is used again only after an answer") {
  constexpr uint32_t kChunks = 15;
  Wire wire;
  const auto lend = [&](uint32_t answers) {
    uint32_t lent = 0;
    for (int n = 0; n < 1000; ++n) {
      lent += wire.send(kKiB, answers);
      wire.expect_all_to_arrive();
    }
    return lent;
  };
  CHECK(lend(0) == kChunks);
  CHECK(lend(0) == 0);
  CHECK(lend(1) == kChunks);
}

TEST_CASE("splicing to a closed socket raises no SIGPIPE, and takes none of the program's") {
  const bool has_its_own = GENERATE(false, true);
  Child([&](const Channel&) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    std::signal(SIGPIPE, SIG_DFL);
    pthread_sigmask(has_its_own ? SIG_BLOCK : SIG_UNBLOCK, &signals, nullptr);
    if (has_its_own) raise(SIGPIPE);
    Wire wire;
    wire.far = iwarp::Socket({});
    for (int n = 0; n < kSends; ++n) wire.send(kMiB, 0);
    CHECK(!wire.near.can_send());
    sigpending(&signals);
    CHECK((sigismember(&signals, SIGPIPE) == 1) == has_its_own);
    pthread_sigmask(SIG_BLOCK, nullptr, &signals);
    CHECK((sigismember(&signals, SIGPIPE) == 1) == has_its_own);
  }).join();
}

TEST_CASE("a stream goes on where seccomp denies splicing") {
  require_seccomp();
  const long call = GENERATE(SYS_vmsplice, SYS_splice);
  Child([&](const Channel&) {
    deny({call}, EPERM);
    Wire wire;
    for (int n = 0; n < kSends; ++n) CHECK(wire.send(kKiB, 0) == 0);
    wire.expect_all_to_arrive();
    CHECK(wire.sent == (kSends - 1) * kKiB);  // All but the one that found out.
  }).join();
}

/// Looks by name, since to use a descriptor of the adapter's thread would race with it.
int pipe_ends() {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed_meanwhile;
    count += entry.is_fifo(closed_meanwhile) ? 1 : 0;
  }
  return count;
}

enum Way { kSend, kWrite, kRead };

/// Moves a long burst of messages, and checks them.
void stream(const Ep& initiator, const Ep& target, Way way, size_t size, const Region& ours,
            const Region& theirs) {
  const size_t count = ours.size / size;
  const Region source = (way == kRead ? theirs : ours).first(count * size).fill(size);
  const Region sink = (way == kRead ? ours : theirs).first(count * size);
  sink.wipe();
  for (Cookie n = 0; n < count && way == kSend; ++n) target.receive(sink.slot(n, size), n);
  for (Cookie n = 0; n < count; ++n) {
    const Region from = source.slot(n, size);
    const Region to = sink.slot(n, size);
    if (way == kSend) initiator.send(from, n);
    if (way == kWrite) initiator.write(from, to.remote(), n);
    if (way == kRead) initiator.read(to, from.remote(), n);
  }
  for (Cookie n = 0; n < count; ++n) {
    initiator.requests.expect_done(n);
    if (way == kSend) target.receives.expect_done(n, size);
  }
  expect(sink.holds(size), "the bytes are right");
}

constexpr size_t kBurst = 32 * kMiB;

TEST_CASE("a connection that streams gets a splicer, and every byte arrives") {
  const Way way = GENERATE(kSend, kWrite, kRead);
  const int before = pipe_ends();
  Pair p({}, {}, "tcp");
  const Region ours = p.client.region(kBurst);
  const Region theirs = p.server.region(kBurst);
  // On a busy machine a burst can be too halting to count as a stream.
  eventually([&] {
    stream(p.client, p.server, way, kMiB, ours, theirs);
    return pipe_ends() == before + 2;
  });
  stream(p.client, p.server, way, 700 * kKiB + 3, ours, theirs);
  must(p.client_ia.close());
  must(p.server_ia.close());
  CHECK(pipe_ends() == before);
}

TEST_CASE("a lane has four splicers at most") {
  const int before = pipe_ends();
  Ia client("tcp");
  Ia server("tcp");
  const Region ours = client.region(kBurst);
  const Region theirs = server.region(kBurst);
  const Evd requests = client.evd(DAT_EVD_DTO_FLAG);
  for (int count = 1; count <= 6; ++count) {
    const Ep sender = client.ep({.requests = requests});
    const Ep receiver = server.ep();
    connect(sender, receiver);
    eventually([&] {
      stream(sender, receiver, kSend, kMiB, ours, theirs);
      return pipe_ends() == before + 2 * std::min(count, 4);
    });
  }
  must(client.close());
  CHECK(pipe_ends() == before);
}

}  // namespace
}  // namespace test
