// Each end of a conversation between DAT 1.2 and DAT 2.0. Usage: PROGRAM listen|connect ADAPTER
#include <algorithm>
#include <cstring>

#include "bench/verbs/either_dat.hpp"

namespace {

using either_dat::End;
using either_dat::expect;
using either_dat::must;
using either_dat::Target;

constexpr DAT_CONN_QUAL kQualifier = 1'000'003;  // Too large for a port, so both must map it alike.
constexpr uint32_t kLength = 9001;
constexpr auto kFlags = DAT_COMPLETION_DEFAULT_FLAG;
enum Area : size_t { kOwn = 0, kReceived = kLength, kWritten = 2 * kLength, kRead = 3 * kLength };

/// All 56 bytes that a connect can carry on InfiniBand.
struct Greeting {
  Target target;
  std::array<uint8_t, 40> pattern;
};

void say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

uint8_t pattern_byte(unsigned seed, size_t index) { return (index * 7 + seed) % 251 + 1; }

void fill(uint8_t* bytes, size_t length, unsigned seed) {
  for (size_t i = 0; i < length; ++i) bytes[i] = pattern_byte(seed, i);
}

bool holds(const uint8_t* bytes, size_t length, unsigned seed) {
  size_t i = 0;
  return std::all_of(bytes, bytes + length,
                     [&](uint8_t b) { return b == pattern_byte(seed, i++); });
}

class Peer : End {
 public:
  Peer(const char* adapter, bool active) : End(adapter), seed_(active), its_seed_(!active) {
    fill(&memory[kOwn], kLength, seed_);
    fill(greeting_.pattern.data(), greeting_.pattern.size(), seed_);
  }

  void serve() {
    listen(kQualifier);
    say("listening");
    reject(next_request());

    const DAT_CR_HANDLE request = next_request();
    DAT_CR_PARAM asked{};
    must(dat_cr_query(request, DAT_CR_FIELD_ALL, &asked));
    take_greeting(asked.private_data, asked.private_data_size);
    post_receive();
    must(dat_cr_accept(request, ep, sizeof greeting_, &greeting_));
    await(DAT_CONNECTION_EVENT_ESTABLISHED);
    hear();
    speak();
    say("done");
    await(DAT_CONNECTION_EVENT_DISCONNECTED);
  }

  void call() {
    connect(kQualifier);
    const DAT_EVENT_NUMBER refusal = next(connection).event_number;
    say(refusal == DAT_CONNECTION_EVENT_PEER_REJECTED       ? "rejected by the peer"
        : refusal == DAT_CONNECTION_EVENT_NON_PEER_REJECTED ? "rejected"
                                                            : "not rejected");
    renew_endpoint();
    post_receive();
    connect(kQualifier, &greeting_, sizeof greeting_);
    const DAT_CONNECTION_EVENT_DATA answer = await(DAT_CONNECTION_EVENT_ESTABLISHED);
    take_greeting(answer.private_data, answer.private_data_size);
    speak();
    hear();
    // A disconnect can overtake an acknowledgement, and so flush a send that has arrived.
    expect(std::getchar() == EOF, "the input ends, once the listener is done");
    must(dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG));
    await(DAT_CONNECTION_EVENT_DISCONNECTED);
  }

 private:
  void take_greeting(const void* data, size_t size) {
    expect(size >= sizeof its_greeting_, "the private data is whole");
    std::memcpy(&its_greeting_, data, sizeof its_greeting_);
    expect(holds(its_greeting_.pattern.data(), its_greeting_.pattern.size(), its_seed_),
           "the private data is right");
  }

  void post_receive() {
    DAT_LMR_TRIPLET inbox = triplet(kReceived, kLength);
    must(dat_ep_post_recv(ep, 1, &inbox, {.as_64 = kReceived}, kFlags));
  }

  /// The two queues share an EVD, so their completions come in any order.
  void await_transfer(Area cookie) {
    while (!done_[cookie / kLength]) {
      const auto done = next(transfers).event_data.dto_completion_event_data;
      expect(done.status == DAT_DTO_SUCCESS, "a transfer succeeds");
      expect(done.transfered_length == kLength, "a transfer has its length");
      done_.at(done.user_cookie.as_64 / kLength) = true;
    }
  }

  void speak() {
    DAT_LMR_TRIPLET own = triplet(kOwn, kLength);
    DAT_LMR_TRIPLET landing = triplet(kRead, kLength);
    const DAT_RMR_TRIPLET to = its_greeting_.target.triplet(kWritten, kLength);
    const DAT_RMR_TRIPLET from = its_greeting_.target.triplet(kOwn, kLength);
    must(dat_ep_post_rdma_write(ep, 1, &own, {.as_64 = kWritten}, &to, kFlags));
    await_transfer(kWritten);
    must(dat_ep_post_rdma_read(ep, 1, &landing, {.as_64 = kRead}, &from, kFlags));
    await_transfer(kRead);
    expect(holds(&memory[kRead], kLength, its_seed_), "the read's bytes are right");
    must(dat_ep_post_send(ep, 1, &own, {.as_64 = kOwn}, kFlags));
    await_transfer(kOwn);
  }

  void hear() {
    await_transfer(kReceived);
    expect(holds(&memory[kReceived], kLength, its_seed_), "the message's bytes are right");
    expect(holds(&memory[kWritten], kLength, its_seed_), "the write's bytes are right");
  }

  unsigned seed_;
  unsigned its_seed_;
  Greeting greeting_{target(), {}};
  Greeting its_greeting_{};
  std::array<bool, 4> done_{};
};

}  // namespace

int main(int argc, char** argv) {
  expect(argc == 3, "the arguments are listen or connect, and an adapter");
  const bool active = std::strcmp(argv[1], "connect") == 0;
  static Peer peer(argv[2], active);
  active ? peer.call() : peer.serve();
  std::_Exit(EXIT_SUCCESS);
}
