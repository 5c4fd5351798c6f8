// A RAM disk. Requests from all clients arrive through one SRQ, which is refilled in batches when
// it falls below its low watermark, and the data moves by RDMA. Clients get no key to the disk.
// The server ends once CLIENTS have come and gone.
//
//   block_server local 7000 2 &
//   block_client local 7000 localhost write 0 <file
//   block_client local 7000 localhost read 0 8 >copy

#include <limits.h>

#include "block_protocol.h"
#include "server.h"

enum { SLOTS = 64, LOW_WATERMARK = 16 };

// A slot goes round: on the SRQ, replying, spare.
struct slot {
  struct block_request request;
  bool replying;
  struct slot* next_spare;
};

static char disk[DISK_BLOCKS][BLOCK_BYTES];
static struct slot slots[SLOTS];
static struct region disk_region, slot_region;
static struct slot* spares;
static bool watermark_armed;
static unsigned long requests, watermark_events;

static void add_spare(struct slot* slot) {
  slot->replying = false;
  slot->next_spare = spares;
  spares = slot;
}

static void refill(const struct server* server) {
  for (; spares; spares = spares->next_spare) {
    DAT_LMR_TRIPLET room = segment(slot_region, &spares->request, sizeof spares->request);
    CHECK(dat_srq_post_recv(server->srq, 1, &room, cookie(spares)));
  }
  // The mark fires once each time it is set. While too many slots are busy to get above it, it
  // would fire again at once, so it stays unarmed and slots are posted as they come free.
  watermark_armed = query_srq(server).available_dto_count >= LOW_WATERMARK;
  if (watermark_armed) CHECK(dat_srq_set_lw(server->srq, LOW_WATERMARK));
}

// Starts the transfer that a request asks for. Only a failure is reported, with `disk` as its
// cookie. That also breaks the connection, so no reply can claim success.
static bool start_transfer(DAT_EP_HANDLE ep, const struct block_request* request) {
  const uint32_t block = le32toh(request->block);
  if (block >= DISK_BLOCKS) return false;
  DAT_LMR_TRIPLET local = segment(disk_region, disk[block], BLOCK_BYTES);
  const DAT_RMR_TRIPLET remote = {.rmr_context = le32toh(request->key),
                                  .target_address = le64toh(request->address),
                                  .segment_length = BLOCK_BYTES};
  const DAT_COMPLETION_FLAGS quiet = DAT_COMPLETION_SUPPRESS_FLAG;
  switch (le32toh(request->operation)) {
    case BLOCK_READ:
      CHECK(dat_ep_post_rdma_write(ep, 1, &local, cookie(disk), &remote, quiet));
      return true;
    case BLOCK_WRITE:
      CHECK(dat_ep_post_rdma_read(ep, 1, &local, cookie(disk), &remote, quiet));
      return true;
    default: return false;
  }
}

static void handle_completion(const DAT_DTO_COMPLETION_EVENT_DATA* done) {
  if (done->user_cookie.as_ptr == disk) return;
  struct slot* slot = done->user_cookie.as_ptr;
  if (slot->replying || done->status != DAT_DTO_SUCCESS) {
    add_spare(slot);
    return;
  }

  ++requests;
  struct block_request* request = &slot->request;
  const bool whole = done->transfered_length == sizeof *request;
  if (!whole) *request = (struct block_request){0};
  request->status = htole32(start_transfer(done->ep_handle, request) ? BLOCK_DONE : BLOCK_REFUSED);

  // A send never overtakes an RDMA write, but needs the fence to wait for an RDMA read.
  DAT_LMR_TRIPLET reply = segment(slot_region, request, sizeof *request);
  slot->replying = true;
  CHECK(dat_ep_post_send(done->ep_handle, 1, &reply, cookie(slot),
                         DAT_COMPLETION_BARRIER_FENCE_FLAG));
}

static void handle_async_event(const struct server* server, const DAT_EVENT* event) {
  const DAT_ASYNCH_ERROR_EVENT_DATA* data = &event->event_data.asynch_error_event_data;
  if (data->dat_handle != server->srq || data->reason != DAT_SRQ_LOW_WATERMARK_EVENT) {
    FAIL("the adapter reports error %#x", (unsigned)event->event_number);
  }
  ++watermark_events;
  watermark_armed = false;
}

int main(int argc, char** argv) {
  if (argc != 4) FAIL("usage: block_server ADAPTER PORT CLIENTS");
  const unsigned long clients = parse_number(argv[3], INT_MAX);
  struct server server = start_server(argv[1], argv[2], SLOTS, 2 * SLOTS);
  disk_region = register_memory(server.adapter, disk, sizeof disk, LOCAL_ACCESS);
  slot_region = register_memory(server.adapter, slots, sizeof slots, LOCAL_ACCESS);
  for (int i = 0; i < SLOTS; ++i) add_spare(&slots[i]);

  // Watermarks are reported on the async EVD. A CNO lets one thread wait for both EVDs.
  DAT_CNO_HANDLE cno;
  CHECK(dat_cno_create(server.adapter.ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &cno));
  CHECK(dat_evd_modify_cno(server.evd, cno));
  CHECK(dat_evd_modify_cno(server.adapter.async_evd, cno));

  while (server.departed < clients) {
    if (spares && !watermark_armed) refill(&server);
    DAT_EVENT event;
    if (dat_evd_dequeue(server.adapter.async_evd, &event) == DAT_SUCCESS) {
      handle_async_event(&server, &event);
    } else if (dat_evd_dequeue(server.evd, &event) == DAT_SUCCESS) {
      const DAT_DTO_COMPLETION_EVENT_DATA* done = filter_event(&server, &event);
      if (done) handle_completion(done);
    } else {
      DAT_EVD_HANDLE ready;
      CHECK(dat_cno_wait(cno, DAT_TIMEOUT_INFINITE, &ready));
    }
  }
  refill(&server);
  printf("served %lu requests; %d of %d slots are back; %lu watermark events\n", requests,
         query_srq(&server).available_dto_count, SLOTS, watermark_events);
  close_adapter(server.adapter);
  return EXIT_SUCCESS;
}
