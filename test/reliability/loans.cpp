// Long payloads that their reader pulls out of the sender's own buffer.
#include <sys/uio.h>

#include "test/reliability/eviction.hpp"

namespace test {
namespace {

constexpr char kAlwaysPulls[] = "shm-indirect";
constexpr std::size_t kSize = 64 * kKiB;
constexpr std::uint64_t kSecret = 9;

enum class Kind { kSend, kWrite, kRead };

/// A transfer from the client to the server, held up in the middle of the server's copy.
struct StalledPull : Pair {
  explicit StalledPull(Kind its_kind) : Pair({}, {}, kAlwaysPulls), kind(its_kind) {
    if (process_vm_readv(getpid(), nullptr, 0, nullptr, 0, 0) < 0) skip("pulls are forbidden here");
    eviction.emplace(sink);
    if (kind == Kind::kSend) server.receive(sink);
    if (kind == Kind::kSend) client.send(source);
    if (kind == Kind::kWrite) client.write(source, sink.remote());
    if (kind == Kind::kRead) server.read(sink, source.remote());
    eviction->await_fault();
  }
  const Evd& completions() const {
    return kind == Kind::kSend    ? server.receives
           : kind == Kind::kWrite ? client.requests
                                  : server.requests;
  }

  Kind kind;
  Mapping pages{kSize};
  Region source = client.region(kSize).fill(1);
  Region sink = server_ia.enroll(pages.data(), kSize);
  std::optional<Eviction> eviction;
};

Kind every_kind() { return GENERATE(Kind::kSend, Kind::kWrite, Kind::kRead); }

TEST_CASE("a source can be taken back in mid-pull, and its later bytes reach nobody") {
  StalledPull p(every_kind());
  const bool disconnects = GENERATE(false, true);
  CAPTURE(p.kind, disconnects);
  disconnects ? p.client.disconnect(DAT_CLOSE_ABRUPT_FLAG) : must(dat_lmr_free(p.source.lmr));
  p.source.fill(kSecret);
  p.eviction.reset();
  CHECK(p.completions().expect_settled(1) == 0);
  p.server.connection.expect_end();
  CHECK(p.sink.blank());
}

TEST_CASE("a pull survives the freeing of another region") {
  StalledPull p(every_kind());
  must(dat_lmr_free(p.client.region(8).lmr));
  p.eviction.reset();
  p.completions().expect_done(0, kSize);
  CHECK(p.sink.holds(1));
}

TEST_CASE("a graceful disconnect waits for a pull") {
  StalledPull p(every_kind());
  p.client.disconnect(DAT_CLOSE_GRACEFUL_FLAG);
  p.eviction.reset();
  p.completions().expect_done(0, kSize);
  CHECK(p.sink.holds(1));
  p.server.connection.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
}

}  // namespace
}  // namespace test
