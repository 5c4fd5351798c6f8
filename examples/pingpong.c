// The smallest whole DAT program: a client sends messages, and a server sends each one back.
//
//   pingpong local 7000 &
//   pingpong local 7000 localhost

#include <time.h>

#include "common.h"

enum { ROUNDS = 1000, MESSAGE_SIZE = 64 };

static char buffers[2][MESSAGE_SIZE];

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void serve(struct adapter adapter, struct region region, const char* port) {
  const struct connection client = create_connection(adapter);
  // With two receives, one is always posted while the other's buffer is being sent back.
  for (int i = 0; i < 2; ++i) {
    post_receive(client.ep, segment(region, buffers[i], MESSAGE_SIZE), buffers[i]);
  }

  DAT_EVD_HANDLE arrivals = create_evd(adapter, 1, DAT_EVD_CR_FLAG);
  listen_on(adapter, port, arrivals);
  DAT_CR_HANDLE request = next_event(arrivals).event_data.cr_arrival_event_data.cr_handle;
  CHECK(dat_cr_accept(request, client.ep, 0, NULL));
  await_established(client);

  for (int echoed = 0;; ++echoed) {
    const DAT_DTO_COMPLETION_EVENT_DATA ping = next_completion(client.receives);
    // When the connection ends, posted receives come back flushed.
    if (ping.status != DAT_DTO_SUCCESS) {
      printf("echoed %d messages\n", echoed);
      return;
    }
    char* buffer = ping.user_cookie.as_ptr;
    post_send(client.ep, segment(region, buffer, ping.transfered_length), NULL);
    next_completion(client.requests);  // Now the buffer is ours again.
    post_receive(client.ep, segment(region, buffer, MESSAGE_SIZE), buffer);
  }
}

static void ping(struct adapter adapter, struct region region, const char* port, const char* host) {
  char* out = buffers[0];
  char* in = buffers[1];
  const struct connection server = create_connection(adapter);
  connect_to(server, host, port);

  const double start = seconds();
  for (int round = 0; round < ROUNDS; ++round) {
    const size_t length = (size_t)snprintf(out, MESSAGE_SIZE, "ping %d", round);
    post_receive(server.ep, segment(region, in, MESSAGE_SIZE), NULL);
    post_send(server.ep, segment(region, out, length), NULL);
    const DAT_DTO_COMPLETION_EVENT_DATA pong = next_completion(server.receives);
    if (pong.status != DAT_DTO_SUCCESS) FAIL("the connection broke");
    if (pong.transfered_length != length || memcmp(in, out, length) != 0) FAIL("a wrong echo");
    next_completion(server.requests);
  }
  printf("%d round trips, %.2f us each\n", ROUNDS, (seconds() - start) * 1e6 / ROUNDS);
  disconnect(server);
}

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) FAIL("usage: pingpong ADAPTER PORT [SERVER]");
  const struct adapter adapter = open_adapter(argv[1]);
  const struct region region = register_memory(adapter, buffers, sizeof buffers, LOCAL_ACCESS);
  if (argc == 3) {
    serve(adapter, region, argv[2]);
  } else {
    ping(adapter, region, argv[2], argv[3]);
  }
  close_adapter(adapter);
  return EXIT_SUCCESS;
}
