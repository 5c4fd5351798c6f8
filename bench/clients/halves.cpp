// The machine's limit for large messages with no ring: the kernel copies, half for each side.
#include <sys/uio.h>
#include <unistd.h>

#include "bench/clients/bare.hpp"
#include "bench/driver/client.hpp"

namespace bench {
namespace {

class Halves : public Bare {
 public:
  Halves(Team& team, const Setup& setup)
      : Bare(team),
        peer_(team.gather(getpid())[1 - team.rank()]),
        out_(lane(team.rank())),
        in_(lane(1 - team.rank())) {
    require(!setup.tcp() && !setup.waits, "this client polls, on one host");
  }

  void receive(size_t, const Region&, Bytes bytes) { in_.receiver.post(bytes); }
  void send(size_t, const Region&, Bytes bytes, Report) { out_.sender.post(bytes); }

  bool poll() {
    const bool pushed = copy_half(out_.sender, out_.receiver, true);
    const bool pulled = copy_half(in_.receiver, in_.sender, false);
    for (const uint64_t end = out_.whole(); sent_ < end; ++sent_) ++finished;
    for (const uint64_t end = in_.whole(); taken_ < end; ++taken_) {
      count_receive(in_.receiver.buffer(taken_).size());
    }
    return pushed || pulled;
  }

  void wait() { poll(); }

 private:
  /// What one side has posted, and of how many messages it has copied its half.
  struct Side {
    alignas(2 * kCacheLine) std::atomic<uint64_t> posted;
    alignas(2 * kCacheLine) std::atomic<uint64_t> copied;
    alignas(2 * kCacheLine) Bytes buffers[kMaxDepth];

    Bytes& buffer(uint64_t number) { return buffers[number % kMaxDepth]; }

    void post(Bytes bytes) {
      buffer(posted) = bytes;
      ++posted;
    }
  };

  struct Lane {
    Side sender, receiver;

    uint64_t whole() const { return std::min<uint64_t>(sender.copied, receiver.copied); }
  };

  Lane& lane(size_t writer) { return reinterpret_cast<Lane*>(share_of(2).data())[writer]; }

  bool copy_half(Side& own, Side& other, bool sends) const {
    const uint64_t next = own.copied;
    if (next == own.posted || next == other.posted) return false;
    const auto half = [&](Bytes whole) {
      const Bytes part = sends ? whole.subspan(whole.size() / 2) : whole.first(whole.size() / 2);
      return iovec{part.data(), part.size()};
    };
    const iovec local = half(own.buffer(next));
    const iovec remote = half(other.buffer(next));
    const ssize_t copied =
        (sends ? process_vm_writev : process_vm_readv)(peer_, &local, 1, &remote, 1, 0);
    require(copied == static_cast<ssize_t>(local.iov_len),
            "skipped: the kernel does not copy between these processes");
    ++own.copied;
    return true;
  }

  const pid_t peer_;
  Lane& out_;
  Lane& in_;
  uint64_t sent_ = 0;
  uint64_t taken_ = 0;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_client<bench::Halves>(argc, argv); }
