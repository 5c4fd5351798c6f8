#include "test/reliability/ring_trial.hpp"

#include <unistd.h>

#include <cstddef>
#include <set>

#include "provider/datagram/soft_endpoint.hpp"
#include "provider/shm/connector.hpp"
#include "provider/shm/device.hpp"
#include "test/support/expect.hpp"
#include "test/tavor/rig.hpp"

namespace test {
namespace {

using namespace shm;
using namespace tavor::rig;
using base::Fd;

constexpr uint32_t kWindow = 2 * kFragment;
constexpr uint32_t kGuard = 4096;

Fd duplicate(const Fd& fd) {
  return Fd::open([&] { return dup(fd.get()); });
}

constexpr LaneId kPeer = 1;

/// Gives zeroes once it has run out.
class Script {
 public:
  explicit Script(std::span<const uint8_t> bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  template <class Word = uint8_t>
  Word next() {
    Word word{};
    const size_t size = std::min(sizeof word, rest_.size());
    std::copy_n(rest_.begin(), size, reinterpret_cast<uint8_t*>(&word));
    rest_ = rest_.subspan(size);
    return word;
  }
  /// Nearly always `usual`, or a trial would end at its first record.
  template <class Word>
  Word mostly(Word usual) {
    return next() == 0xff ? next<Word>() : usual;
  }
  uint32_t length() { return next() % 4 ? next() % 64 : next<uint16_t>() % (kFragment + 1); }

 private:
  std::span<const uint8_t> rest_;
};

class Trial final : private provider::Acceptor {
 public:
  Trial(Script& script, RingTally& tally) : script_(script), tally_(tally) {
    auto device = std::make_unique<Device>(adapter_.transport, shm::Settings{.pull = true});
    device_ = device.get();
    adapter_.transport.add(std::move(device));
    listeners_ = adapter_.transport.listen(0, *this);

    device_->poller().doorbell_file();
    Message peer{.lane = kPeer, .address = address_, .process = getpid()};
    peer.files[Message::kDoorbell] = base::make_memory_file("doorbell", sizeof(Doorbell));
    peer.files[Message::kWake] = base::make_eventfd();
    peer.files[Message::kChannel] = duplicate(file_);
    Fd socket = Fd::open([] { return ::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0); });
    device_->add_channel(std::move(socket), std::move(peer), Side::kAnswerer);
    for (auto& ep : eps_) ep = std::make_unique<Endpoint>(adapter_, cq_, cq_, kShape);
  }

  void step() {
    Endpoint& ep = *eps_[script_.next() % eps_.size()];
    const uint8_t choice = script_.next();
    if (choice < 24) return open_link(ep);
    if (choice < 32) return write_loans();
    if (choice < 36)
      return write_whole(Kind::kTaken, some_link(),
                         Settlement{uint8_t(script_.next() % 3), uint8_t(script_.next() % 2)});
    if (choice < 92) return write_transfer();
    if (choice < 100) return write_datagram();
    if (choice < 104) return write_control();
    if (choice < 106) return scribble();
    if (choice < 112) return void(++ack_.requests);
    if (choice < 134) return post_request(ep);
    if (choice < 140) return send_at_once(ep);
    if (choice < 180) return post(ep);
    if (choice < 182) return ep.open ? ep.link()->finish() : ep.disconnect();
    if (choice < 184) return ep.disconnect();
    if (choice < 200) return read_ring();
    serve();
  }

  void finish() {
    serve();
    for (const auto& ep : eps_) ep->disconnect();
    addressee_.disconnect();
    serve();
    expect(posted_.empty(), "every cookie comes back");
    const auto is_blank = [](std::span<const std::byte> guard) {
      return std::all_of(guard.begin(), guard.end(), [](std::byte b) { return b == std::byte{}; });
    };
    expect(is_blank(std::span(memory_).first(kGuard)) && is_blank(std::span(memory_).last(kGuard)),
           "no byte outside the region is written");
  }

 private:
  static constexpr tavor::QueuePair::Shape kShape{4, 1, 4, 1};

  // ---- The peer

  void write(Kind kind, uint32_t link, uint8_t flags, uint32_t length, provider::Bytes start = {},
             const Target& target = {}, Ack key = {}) {
    Space space = payloads_.reserve(kind, length);
    if (!space) return;
    std::fill_n(space.data, space.length, std::byte{0xaa});
    std::copy_n(start.begin(), std::min<size_t>(start.size(), space.length), space.data);
    const Location location = script_.mostly(space.location);
    out_.write(
        kind, flags % 16, script_.mostly(link) % (1 << 20), script_.mostly<uint16_t>(space.length),
        script_.mostly(link == 0 && kind != Kind::kDatagram ? ack_ : key), [&](std::byte* body) {
          std::memcpy(body, &target, target_size(kind));
          if (is_inline(kind, space.length)) return;
          std::memcpy(body + target_size(kind), &location, sizeof location);
        });
  }

  template <class Body>
  void write_whole(Kind kind, uint32_t link, const Body& body) {
    write(kind, link, 0, sizeof body, std::as_bytes(std::span(&body, 1)));
  }

  uint32_t some_link() { return links_.empty() ? 0 : links_[script_.next() % links_.size()]; }

  void open_link(Endpoint& ep) {
    Channel* channel = device_->channel_to(kPeer);
    if (ep.link() || !channel) return;
    Setup setup{++tokens_, script_.next() % 4U, 1, script_.mostly(listeners_.front()->port())};
    const bool peer_accepts = script_.next() % 2;
    const uint32_t link = std::exchange(next_link_[peer_accepts], next_link_[peer_accepts] + 2);
    if (peer_accepts) {
      (new Connector(*device_, ep, setup.token, address_, {}))->channel_ready(*channel);
      write_whole(Kind::kAccept, link, setup);
    } else {
      acceptor_ = &ep;
      write_whole(Kind::kConnect, 0, setup);
      serve();
      write(Kind::kReady, link, 0, 0);
    }
    serve();
    tally_.established += ep.open;
    links_.push_back(link);
  }

  void write_transfer() {
    if (links_.empty()) return;
    const auto kind = static_cast<Kind>(script_.next() % 16 ? script_.next() % 3
                                                            : script_.next() % int(Kind::kAck));
    const bool is_atomic = kind == Kind::kFetchAdd || kind == Kind::kCompareSwap;
    const uint32_t length = is_atomic ? sizeof(tavor::Operands) : script_.length();
    // Now and then it sticks out at either end.
    const uint64_t address =
        region_.grant().address + script_.next<uint16_t>() % (kWindow + 64) - 32;
    const Target target{script_.mostly(address), script_.mostly(length),
                        script_.mostly(region_.remote_key)};
    write(kind, some_link(), script_.next(), kind == Kind::kRead ? 0 : length, {}, target);
  }

  void write_loans() {
    static const std::array<std::byte, kWindow> bytes{};
    const std::array kinds{Kind::kSend, Kind::kWrite, Kind::kResponse, Kind::kRead};
    const Kind kind = kinds[script_.next() % kinds.size()];
    struct {
      uint64_t voucher;
      std::array<Loan, 3> loans;
    } record{script_.mostly(ours_.control.voucher.load())};
    for (Loan& loan : record.loans) {
      const uint32_t length = Ways::kShortestLent + script_.next<uint16_t>() % (kFragment + 64);
      const uint64_t address = region_.grant().address + script_.next<uint16_t>() % kFragment;
      loan = {.target = {script_.mostly(address), script_.mostly(length), region_.remote_key},
              .address = script_.mostly(reinterpret_cast<uint64_t>(bytes.data())),
              .length = script_.mostly(length),
              .kind = script_.mostly(kind),
              .flags = script_.mostly<uint8_t>(kLast)};
    }
    const uint32_t length = sizeof record.voucher + (script_.next() % 3 + 1) * sizeof(Loan);
    write(Kind::kLoans, some_link(), script_.next(), length, std::as_bytes(std::span(&record, 1)));
  }

  void write_datagram() {
    if (script_.next() % 2) post(addressee_);
    const datagram::Name& name = datagrams_.name();
    write(Kind::kDatagram, name.number, script_.next(), script_.length(), {}, {},
          std::bit_cast<Ack>(name.key));
  }

  void write_control() {
    const auto kind =
        static_cast<Kind>(script_.next() % 2 ? script_.next() % 24 : int(Kind::kClose));
    if (kind == Kind::kLease) {
      const uint32_t index = script_.next() % kLeases;
      ours_.control.leases[index] = 1;
      return write_whole(
          kind, 0,
          Lease{script_.mostly(index), 1, some_link(), 0, 0, script_.next(), 0xff, script_.next()});
    }
    if (kind > Kind::kClose) return write_whole(kind, 0, Setup{tokens_ - script_.next() % 2});
    const Close close{static_cast<provider::Outcome>(script_.next() % 3),
                      static_cast<tavor::Status>(script_.next() % 16), 0, script_.next() % 4U};
    write_whole(kind, some_link(), close);
  }

  /// Anywhere in the flags, positions and first slots of either half.
  void scribble() {
    const Half& half = script_.next() % 2 ? ours_ : theirs_;
    const uint32_t line = script_.next() % 8;
    auto* place = line < 3 ? reinterpret_cast<uint8_t*>(&half.control) + line * 128
                           : reinterpret_cast<uint8_t*>(&slot_at(half.slots, line - 3));
    place[script_.next() % 12] = script_.next();
  }

  void read_ring() {
    while (script_.next() % 16 && in_.has_record()) in_.consume();
    in_.publish();
  }

  // ---- The program

  void requested(std::unique_ptr<provider::ConnectRequest> request) noexcept override {
    if (acceptor_ && !acceptor_->link())
      request->accept(*device_, *std::exchange(acceptor_, nullptr), {});
  }

  /// Ends where the region does, so that any overrun shows.
  tavor::Segment last_bytes(uint32_t length) {
    return segment_of(region_, kWindow - length, length);
  }

  void post_request(Endpoint& ep) {
    if (!ep.open) return;
    const auto opcode = static_cast<tavor::Opcode>(script_.next() % 3);
    const uint32_t length = script_.next() % 8 ? script_.length() + 1 : kWindow;
    if (ep.post({++cookies_, opcode, 0, {last_bytes(length)}})) posted_.insert(cookies_);
  }

  void send_at_once(Endpoint& ep) {
    if (!ep.open || !ep.requests().idle()) return;
    const auto message = std::span(memory_).subspan(kGuard, script_.length());
    if (ep.link()->send_at_once(message)) ep.finished_at_once();
  }

  void post(Endpoint& ep) {
    if (post_receive(ep.receives(), ++cookies_, {last_bytes(4 * script_.length() % kWindow + 1)})) {
      posted_.insert(cookies_);
    }
  }

  void serve() {
    if (Channel* channel = device_->channel_to(kPeer)) device_->poller().schedule(*channel);
    for (unsigned round = 0; device_->progress(); ++round) expect(round < 10'000, "the work ends");
    for (const Completion& done : cq_.poll()) {
      expect(posted_.erase(done.cookie) == 1, "a cookie comes back only once");
      ++(done.status == tavor::Status::kSuccess ? tally_.succeeded : tally_.failed);
    }
  }

  Script& script_;
  RingTally& tally_;
  const base::Address address_ = base::Address::parse("127.0.0.1")->with_port(1);
  Fd file_ = base::make_memory_file("channel", sizeof(ChannelFile));
  base::Mapping channel_{file_.get(), sizeof(ChannelFile), base::Mapping::Mode::kWritable};
  const Half ours_{channel_.as<ChannelFile>(), 0};
  const Half theirs_{channel_.as<ChannelFile>(), 1};
  RingWriter out_{ours_, theirs_};
  RingReader in_{ours_, theirs_};
  PayloadWriter payloads_{out_, ours_, theirs_, false, [] { return nullptr; }};
  Lender lender_{ours_.control, theirs_.control};
  Borrower borrower_{ours_.control, theirs_.control, getpid()};
  Ack ack_{};
  uint64_t tokens_ = 0;
  std::array<uint32_t, 2> next_link_{1, 0};  // By whether the peer accepts.
  std::vector<uint32_t> links_;

  std::vector<std::byte> memory_ = std::vector<std::byte>(kGuard + kWindow + kGuard);
  Adapter adapter_;
  Device* device_;
  memory::Region region_ = adapter_.enroll(std::span(memory_).subspan(kGuard, kWindow), 0x33);
  Cq cq_{adapter_};
  std::array<std::unique_ptr<Endpoint>, 3> eps_;
  Endpoint addressee_{adapter_, cq_, cq_, kShape};
  datagram::SoftEndpoint datagrams_{addressee_, 1};
  Endpoint* acceptor_ = nullptr;
  provider::Listeners listeners_;
  uint64_t cookies_ = 0;
  std::set<uint64_t> posted_;
};

}  // namespace

void run_ring_trial(std::span<const uint8_t> bytes, RingTally& tally) {
  Script script(bytes);
  Trial trial(script, tally);
  while (!script.done()) trial.step();
  trial.finish();
}

}  // namespace test
