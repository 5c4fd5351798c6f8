// Sends 8-byte messages from one IA of `local` to another, in one thread, for callgrind to count.
// Usage: bench-instructions ROUNDS
//
// A round posts eight sends, of which the last is reported. It then dequeues each receive and
// posts it again, and dequeues the report.
#include <dat/udat.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kSendsInRound = 8;
constexpr DAT_TIMEOUT kPatience = 60'000'000;

void expect(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "bench-instructions: line %d failed\n", line);
  std::_Exit(EXIT_FAILURE);
}

void must(DAT_RETURN result, int line = __builtin_LINE()) { expect(result == DAT_SUCCESS, line); }

/// An IA with one endpoint, and one registered word.
struct Side {
  explicit Side(uint64_t value) : word(value) {
    char name[] = "local";
    DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
    must(dat_ia_open(name, 8, &async, &ia));
    DAT_PZ_HANDLE pz = DAT_HANDLE_NULL;
    must(dat_pz_create(ia, &pz));
    receives = evd(DAT_EVD_DTO_FLAG);
    requests = evd(DAT_EVD_DTO_FLAG);
    connection = evd(DAT_EVD_CONNECTION_FLAG);
    must(dat_ep_create(ia, pz, receives, requests, connection, nullptr, &ep));
    DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
    must(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, {.for_va = &word}, sizeof word, pz,
                        DAT_MEM_PRIV_ALL_FLAG, &lmr, &segment.lmr_context, nullptr, nullptr,
                        nullptr));
    segment.virtual_address = reinterpret_cast<uintptr_t>(&word);
    segment.segment_length = sizeof word;
  }

  DAT_EVD_HANDLE evd(DAT_EVD_FLAGS streams) const {
    DAT_EVD_HANDLE made = DAT_HANDLE_NULL;
    must(dat_evd_create(ia, 2 * kSendsInRound, DAT_HANDLE_NULL, streams, &made));
    return made;
  }

  void receive() { must(dat_ep_post_recv(ep, 1, &segment, {}, DAT_COMPLETION_DEFAULT_FLAG)); }
  void send(DAT_COMPLETION_FLAGS flags) { must(dat_ep_post_send(ep, 1, &segment, {}, flags)); }

  uint64_t word;
  DAT_LMR_TRIPLET segment{};
  DAT_IA_HANDLE ia{};
  DAT_EVD_HANDLE receives{}, requests{}, connection{};
  DAT_EP_HANDLE ep{};
};

DAT_EVENT await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number) {
  DAT_EVENT event;
  DAT_COUNT more = 0;
  must(dat_evd_wait(evd, kPatience, 1, &event, &more));
  expect(event.event_number == number);
  return event;
}

void join(const Side& active, const Side& passive) {
  const DAT_EVD_HANDLE calls = passive.evd(DAT_EVD_CR_FLAG);
  DAT_CONN_QUAL port = 0;
  DAT_PSP_HANDLE psp = DAT_HANDLE_NULL;
  must(dat_psp_create_any(passive.ia, &port, calls, DAT_PSP_CONSUMER_FLAG, &psp));
  DAT_IA_ATTR attributes{};
  must(dat_ia_query(passive.ia, nullptr, DAT_IA_FIELD_ALL, &attributes, 0, nullptr));
  must(dat_ep_connect(active.ep, attributes.ia_address_ptr, port, kPatience, 0, nullptr,
                      DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
  const DAT_EVENT call = await(calls, DAT_CONNECTION_REQUEST_EVENT);
  must(dat_cr_accept(call.event_data.cr_arrival_event_data.cr_handle, passive.ep, 0, nullptr));
  await(passive.connection, DAT_CONNECTION_EVENT_ESTABLISHED);
  await(active.connection, DAT_CONNECTION_EVENT_ESTABLISHED);
}

void dequeue(DAT_EVD_HANDLE evd, DAT_EVENT& event) {
  while (dat_evd_dequeue(evd, &event) != DAT_SUCCESS) continue;
}

}  // namespace

int main(int argc, char** argv) {
  const long rounds = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (rounds <= 0) {
    std::fputs("usage: bench-instructions ROUNDS\n", stderr);
    return EXIT_FAILURE;
  }
  Side sender(0x0123456789abcdef);
  Side receiver(0);
  join(sender, receiver);
  for (int i = 0; i < kSendsInRound; ++i) receiver.receive();
  DAT_EVENT event;
  for (long round = 0; round < rounds; ++round) {
    for (int i = 1; i < kSendsInRound; ++i) sender.send(DAT_COMPLETION_SUPPRESS_FLAG);
    sender.send(DAT_COMPLETION_DEFAULT_FLAG);
    for (int i = 0; i < kSendsInRound; ++i) {
      dequeue(receiver.receives, event);
      receiver.receive();
    }
    dequeue(sender.requests, event);
    // Once a connection has broken, every request is flushed.
    expect(event.event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS);
  }
  expect(receiver.word == sender.word);
  must(dat_ia_close(sender.ia, DAT_CLOSE_ABRUPT_FLAG));
  must(dat_ia_close(receiver.ia, DAT_CLOSE_ABRUPT_FLAG));
}
