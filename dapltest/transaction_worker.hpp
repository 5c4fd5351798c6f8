// One thread of the transaction test, on either side.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "dapltest/buffer.hpp"
#include "dapltest/endpoint.hpp"
#include "dapltest/listener.hpp"
#include "dapltest/pattern.hpp"

namespace dapltest {

class TransactionWorker {
 public:
  enum class Side { kClient, kServer };

  TransactionWorker(const Context& context, const TransactionTest& test, Side side,
                    uint32_t thread);

  void add_listeners_to(std::vector<Listener*>& listeners);

  /// A connection swaps memory tables before the next is made: OpenFabrics dapltest waits for that.
  void accept();
  void connect(const Destination& first_listener);

  /// Runs the test on its connections, and ends them. Returns the time that the iterations took.
  Seconds run(bool extended);

 private:
  struct Connection {
    Connection(const TransactionWorker& worker, const DAT_EP_ATTR& attributes, uint32_t number);

    uint32_t number;  // Among those of all threads.
    Buffer table_in, table_out, signal_in, signal_out;
    std::vector<Buffer> buffers;           // One for each operation.
    std::vector<DAT_RMR_TRIPLET> targets;  // Likewise; only those of our RDMAs mean anything.
    Endpoint endpoint;
    std::optional<Listener> listener;
  };

  bool serving() const noexcept { return side_ == Side::kServer; }
  bool initiates(const Operation& operation) const noexcept;
  bool receives(const Operation& operation) const noexcept;
  bool is_rdma_target(const Operation& operation) const noexcept;
  bool is_source(const Operation& operation) const noexcept;

  void receive_memory_table(Connection& connection);
  void send_memory_table(Connection& connection);
  void exchange_start_signals();
  void send_signals(const char* what);
  void reap_signals(const char* what, uint64_t cookie);

  void run_iteration(uint32_t iteration);
  void post_requests(size_t index, uint32_t iteration);
  void reap_requests(size_t index, uint32_t iteration);
  void post_receives(size_t index, uint32_t iteration);
  void reap_receives(size_t index, uint32_t iteration);
  void finish();

  size_t validated_operations() const noexcept;
  Pattern pattern(const Connection& connection, size_t index, uint32_t iteration) const noexcept;
  void fill_sources(uint32_t iteration);
  void check_destinations(uint32_t iteration);

  const Context context_;
  const TransactionTest& test_;
  const Side side_;
  bool extended_ = false;
  PzHandle pz_;
  std::deque<Connection> connections_;
};

}  // namespace dapltest
