// One connection of the kernel's siw, through librdmacm. Every call blocks, and throws on failure.
#pragma once

#include <rdma/rdma_verbs.h>

#include <string>
#include <vector>

#include "test/support/fixtures.hpp"

namespace test {

class SiwPeer {
 public:
  SiwPeer() = default;
  SiwPeer(const SiwPeer&) = delete;
  SiwPeer& operator=(const SiwPeer&) = delete;
  ~SiwPeer();

  /// Each gives the other side's private data. A rejected connect() throws.
  std::string connect(Service service, const std::string& private_data);
  Service listen(Service any_port);
  std::string next_request();
  void accept(const std::string& private_data);
  void reject();

  /// Zeroed memory, with siw's keys.
  Region region(std::size_t size);
  void receive(const Region& into);
  /// Waits for the oldest receive, and gives its length.
  std::size_t received();
  /// Waits until the request is complete. False if it has failed.
  bool request(ibv_wr_opcode opcode, const Region& local, const Region& remote = {});

  void disconnect();
  void expect_disconnect();

 private:
  std::string expect_event(rdma_cm_event_type type);
  void create_queue_pair();

  rdma_event_channel* channel_ = rdma_create_event_channel();
  rdma_cm_id* listener_ = nullptr;
  rdma_cm_id* id_ = nullptr;
  std::vector<std::vector<std::uint8_t>> memory_;
  std::vector<ibv_mr*> regions_;
};

}  // namespace test
