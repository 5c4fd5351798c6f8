// Sending by lent pages: a splicer alone, where each case can be provoked, and in a connection.
#include "provider/iwarp/splicer.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>

#include "test/reliability/seccomp.hpp"
#include "test/support/fixtures.hpp"

namespace test {
namespace {

/// A splicer's first trial, in which it goes both ways, is over after so many sends.
constexpr int kSendsOfATrial = 6;

/// A splicer on one end of a socket, which sends the pattern of seed 1.
class Wire {
 public:
  Wire() {
    int ends[2];
    expect(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "a socket is made");
    near = iwarp::Socket(tavor::Fd::adopt(ends[0]));
    far = iwarp::Socket(tavor::Fd::adopt(ends[1]));
  }

  /// Offers the next bytes in uneven pieces, then overwrites them. Says how many chunks it lent.
  uint32_t send(size_t size, uint32_t answers) {
    const Region bytes = Region{buffer_.data(), size}.fill(1, sent);
    const iovec pieces[] = {{bytes.data, 20},
                            {bytes.data + 20, size / 3},
                            {bytes.data + 20 + size / 3, size - size / 3 - 20}};
    sent += splicer_.send(near, pieces, size, answers);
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
  for (uint32_t n = 0; n < kSendsOfATrial; ++n) {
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
    for (int n = 0; n < kSendsOfATrial; ++n) wire.send(kMiB, 0);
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
    for (int n = 0; n < kSendsOfATrial; ++n) CHECK(wire.send(kKiB, 0) == 0);
    wire.expect_all_to_arrive();
    CHECK(wire.sent == (kSendsOfATrial - 1) * kKiB);  // All but the one that found out.
  }).join();
}

int pipe_ends() {
  int count = 0;
  for (int fd = 0; fd < 1024; ++fd) {
    struct stat status {};
    count += fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
  }
  return count;
}

TEST_CASE("a connection has a splicer while it streams, and every byte arrives") {
  enum Way { kSend, kWrite, kRead };
  constexpr size_t kCount = 40;
  const Way way = GENERATE(kSend, kWrite, kRead);
  const size_t size = GENERATE(size_t{kMiB}, 700 * kKiB + 3);
  const int before = pipe_ends();
  Pair p({}, {}, "tcp");
  const Region source = (way == kRead ? p.server : p.client).region(kCount * size).fill(way);
  const Region sink = (way == kRead ? p.client : p.server).region(kCount * size);

  // On a busy machine a burst can be too halting to count as a stream.
  eventually([&] {
    sink.wipe();
    bool spliced = false;
    for (Cookie n = 0; n < kCount && way == kSend; ++n) p.server.receive(sink.slot(n, size), n);
    for (Cookie n = 0; n < kCount; ++n) {
      const Region from = source.slot(n, size);
      const Region to = sink.slot(n, size);
      if (way == kSend) p.client.send(from, n);
      if (way == kWrite) p.client.write(from, to.remote(), n);
      if (way == kRead) p.client.read(to, from.remote(), n);
    }
    for (Cookie n = 0; n < kCount; ++n) {
      p.client.requests.expect_done(n);
      if (way == kSend) p.server.receives.expect_done(n, size);
      spliced = spliced || pipe_ends() == before + 2;
    }
    expect(sink.holds(way), "the bytes are right");
    return spliced;
  });
  if (way == kSend && size == kMiB) eventually([&] { return pipe_ends() == before; });  // Slow.
  CHECK_NOTHROW(expect_working(p.client, p.server));
  must(p.client_ia.close());
  must(p.server_ia.close());
  CHECK(pipe_ends() == before);
}

}  // namespace
}  // namespace test
