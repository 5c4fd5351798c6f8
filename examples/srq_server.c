// An echo server for many clients at once. They share one queue of receive buffers, which grows
// with their number while messages flow. The server ends once CLIENTS have come and gone.
//
//   srq_server local 7000 3 &
//   for i in 1 2 3; do pingpong local 7000 localhost & done

#include <limits.h>

#include "server.h"

enum { MESSAGE_SIZE = 256, FIRST_BUFFERS = 2, MAX_BUFFERS = MAX_CLIENTS + FIRST_BUFFERS };

// A completion does not say what kind of post it ends, so the cookie has to.
struct buffer {
  bool sending;
  char bytes[MESSAGE_SIZE];
};

static struct buffer buffers[MAX_BUFFERS];
static struct region region;

static void give_to_srq(const struct server* server, struct buffer* buffer) {
  DAT_LMR_TRIPLET room = segment(region, buffer->bytes, MESSAGE_SIZE);
  buffer->sending = false;
  CHECK(dat_srq_post_recv(server->srq, 1, &room, cookie(buffer)));
}

int main(int argc, char** argv) {
  if (argc != 4) FAIL("usage: srq_server ADAPTER PORT CLIENTS");
  const unsigned long clients = parse_number(argv[3], INT_MAX);
  struct server server = start_server(argv[1], argv[2], FIRST_BUFFERS, MAX_BUFFERS);
  region = register_memory(server.adapter, buffers, sizeof buffers, LOCAL_ACCESS);

  int buffers_in_use = 0;
  unsigned long echoed = 0;
  while (server.departed < clients) {
    const int wanted = FIRST_BUFFERS + server.clients;
    if (buffers_in_use < wanted) CHECK(dat_srq_resize(server.srq, wanted));
    while (buffers_in_use < wanted) give_to_srq(&server, &buffers[buffers_in_use++]);

    const DAT_EVENT event = next_event(server.evd);
    const DAT_DTO_COMPLETION_EVENT_DATA* done = filter_event(&server, &event);
    if (!done) continue;

    struct buffer* buffer = done->user_cookie.as_ptr;
    if (buffer->sending || done->status != DAT_DTO_SUCCESS) {
      give_to_srq(&server, buffer);
    } else {
      // The completion names the endpoint that took the buffer, which tells whom to answer.
      buffer->sending = true;
      post_send(done->ep_handle, segment(region, buffer->bytes, done->transfered_length), buffer);
      ++echoed;
    }
  }
  printf("echoed %lu messages; %d of %d buffers are back\n", echoed,
         query_srq(&server).available_dto_count, buffers_in_use);
  close_adapter(server.adapter);
  return EXIT_SUCCESS;
}
