// What block_client and block_server say to each other. Numbers are little-endian.
//
// A request names a block of the disk and a buffer of the client's. The server moves the data by
// RDMA, and then sends the request back with its status filled in.
#ifndef EXAMPLES_BLOCK_PROTOCOL_H
#define EXAMPLES_BLOCK_PROTOCOL_H

#include <endian.h>
#include <stdint.h>

enum { BLOCK_BYTES = 4096, DISK_BLOCKS = 4096 };
enum { BLOCK_READ = 1, BLOCK_WRITE };
enum { BLOCK_DONE = 1, BLOCK_REFUSED };

struct block_request {
  uint32_t operation;
  uint32_t status;
  uint32_t block;
  uint32_t key;
  uint64_t address;
};

#endif
