#include "dapltest/transaction_worker.hpp"

#include <algorithm>

#include "dapltest/wire.hpp"

namespace dapltest {
namespace {

/// The private data of every connection. The server compares it.
constexpr std::string_view kGreeting = "DAPL and RDMA rule! Test 4321.";

constexpr Shape kTable{kMaxOperations * kMemoryEntrySize};
constexpr Shape kSignal{64};

// Receives that are no operation. Their cookies lie above those of operations.
constexpr uint64_t kTableCookie = kMaxOperations;
constexpr uint64_t kStartCookie = kMaxOperations + 1;
constexpr uint64_t kEndCookie = kMaxOperations + 2;
constexpr DAT_COUNT kExtraReceives = 3;

uint64_t cookie_for(size_t index, uint32_t iteration) noexcept {
  return uint64_t{iteration} << 32 | index;
}

WaitMode wait_mode(const TransactionTest& test) noexcept {
  if (test.load.poll) return WaitMode::kPoll;
  return test.use_cno ? WaitMode::kCno : WaitMode::kBlock;
}

}  // namespace

TransactionWorker::Connection::Connection(const TransactionWorker& worker,
                                          const DAT_EP_ATTR& attributes, uint32_t number)
    : number(number),
      table_in(worker.context_.adapter, worker.pz_, kTable, kLocalAccess),
      table_out(worker.context_.adapter, worker.pz_, kTable, kLocalAccess),
      signal_in(worker.context_.adapter, worker.pz_, kSignal, kLocalAccess),
      signal_out(worker.context_.adapter, worker.pz_, kSignal, kLocalAccess),
      endpoint(worker.context_, worker.pz_, attributes) {
  for (const Operation& operation : worker.test_.operations) {
    const Shape& shape = operation.shape;
    buffers.emplace_back(worker.context_.adapter, worker.pz_,
                         worker.is_rdma_target(operation) ? shape.contiguous() : shape);
  }
  endpoint.post_receive(table_in.segments(), kTableCookie);
  endpoint.post_receive(signal_in.segments(), kStartCookie);
  if (worker.serving()) {
    listener.emplace(worker.context_, 1,
                     worker.test_.use_rsp ? endpoint.handle() : DAT_HANDLE_NULL);
  }
}

TransactionWorker::TransactionWorker(const Context& context, const TransactionTest& test, Side side,
                                     uint32_t thread)
    : context_(context.with(wait_mode(test))),
      test_(test),
      side_(side),
      pz_(context.adapter.make_pz()) {
  const DAT_COUNT depth = static_cast<DAT_COUNT>(test.operations.size()) + kExtraReceives;
  const DAT_EP_ATTR attributes = ep_attributes(context.adapter, depth, depth);
  for (const Operation& operation : test.operations) {
    check_fits(context.adapter, attributes, operation.transfer, operation.shape);
  }
  for (uint32_t index = 0; index < test.load.endpoints; ++index) {
    connections_.emplace_back(*this, attributes, thread * test.load.endpoints + index);
  }
}

bool TransactionWorker::initiates(const Operation& operation) const noexcept {
  return operation.by_server == serving();
}

bool TransactionWorker::receives(const Operation& operation) const noexcept {
  return !initiates(operation) && operation.transfer == Transfer::kSend;
}

bool TransactionWorker::is_rdma_target(const Operation& operation) const noexcept {
  return !initiates(operation) && operation.transfer != Transfer::kSend;
}

bool TransactionWorker::is_source(const Operation& operation) const noexcept {
  return initiates(operation) != (operation.transfer == Transfer::kRead);
}

void TransactionWorker::add_listeners_to(std::vector<Listener*>& listeners) {
  for (Connection& connection : connections_) listeners.push_back(&connection.listener.value());
}

void TransactionWorker::accept() {
  for (Connection& connection : connections_) {
    CrHandle request = connection.listener.value().next_request();
    // Some transports pad private data.
    if (!private_data_of(request).starts_with(kGreeting)) {
      throw Failure("a connection request has the wrong private data");
    }
    connection.endpoint.accept(std::move(request));
    connection.listener.reset();
    receive_memory_table(connection);
    send_memory_table(connection);
  }
}

void TransactionWorker::connect(const Destination& first_listener) {
  for (Connection& connection : connections_) {
    connection.endpoint.connect(first_listener.at(first_listener.qualifier + connection.number),
                                kGreeting);
    send_memory_table(connection);
    receive_memory_table(connection);
  }
}

Seconds TransactionWorker::run(bool extended) {
  extended_ = extended;
  for (size_t index = 0; index < test_.operations.size(); ++index) {
    if (receives(test_.operations[index])) post_receives(index, 0);
  }
  fill_sources(0);
  exchange_start_signals();

  const auto start = Clock::now();
  for (uint32_t iteration = 0; iteration < test_.load.iterations; ++iteration) {
    run_iteration(iteration);
  }
  const Seconds taken = Clock::now() - start;
  finish();
  return taken;
}

void TransactionWorker::send_memory_table(Connection& connection) {
  for (size_t index = 0; index < test_.operations.size(); ++index) {
    if (!is_rdma_target(test_.operations[index])) continue;
    encode_memory_entry(connection.buffers[index].remote_name(),
                        connection.table_out.bytes().subspan(index * kMemoryEntrySize));
  }
  connection.endpoint.send("our memory table", connection.table_out.segments());
}

void TransactionWorker::receive_memory_table(Connection& connection) {
  connection.endpoint.reap_receive("the peer's memory table", kTableCookie, kTable.bytes());
  for (size_t index = 0; index < test_.operations.size(); ++index) {
    connection.targets.push_back(
        decode_memory_entry(connection.table_in.bytes().subspan(index * kMemoryEntrySize),
                            test_.operations[index].shape.bytes()));
  }
}

void TransactionWorker::send_signals(const char* what) {
  for (Connection& connection : connections_) {
    connection.endpoint.send(what, connection.signal_out.segments());
  }
}

void TransactionWorker::reap_signals(const char* what, uint64_t cookie) {
  for (Connection& connection : connections_) {
    connection.endpoint.reap_receive(what, cookie, kSignal.bytes());
  }
}

void TransactionWorker::exchange_start_signals() {
  if (serving()) send_signals("our start message");
  reap_signals("the peer's start message", kStartCookie);
  if (!serving()) send_signals("our start message");
}

void TransactionWorker::run_iteration(uint32_t iteration) {
  context_.patience.throw_if_cancelled();
  const bool last = iteration + 1 == test_.load.iterations;
  if (last && extended_) {
    for (Connection& connection : connections_) {
      connection.endpoint.post_receive(connection.signal_in.segments(), kEndCookie);
    }
  }
  // A side checks its data just before its last message. By then it has heard that the peer's
  // transfers are over, and the peer starts no new ones until it gets that message.
  const size_t check_before = test_.operations.size() - (serving() ? 1 : 2);

  for (size_t index = 0; index < test_.operations.size(); ++index) {
    if (test_.validate && index == check_before) {
      check_destinations(iteration);
      fill_sources(iteration + 1);
    }
    const Operation& operation = test_.operations[index];
    const bool deferred = operation.paired && !serving();
    try {
      if (initiates(operation)) {
        post_requests(index, iteration);
        if (!deferred) reap_requests(index, iteration);
      } else if (receives(operation)) {
        if (deferred) reap_requests(index - 1, iteration);
        reap_receives(index, iteration);
        if (!last) post_receives(index, iteration + 1);
      }
    } catch (const Failure&) {
      say(text("Dapltest: stopped in iteration %u at %s", iteration, describe(operation).c_str()));
      throw;
    }
  }
}

void TransactionWorker::post_requests(size_t index, uint32_t iteration) {
  const Transfer transfer = test_.operations[index].transfer;
  const uint64_t cookie = cookie_for(index, iteration);
  for (Connection& connection : connections_) {
    const auto segments = connection.buffers[index].segments();
    if (transfer == Transfer::kSend) {
      connection.endpoint.post_send(segments, cookie);
    } else {
      connection.endpoint.post_rdma(transfer, segments, connection.targets[index], cookie);
    }
  }
}

void TransactionWorker::reap_requests(size_t index, uint32_t iteration) {
  const Operation& operation = test_.operations[index];
  const char* what = operation.transfer == Transfer::kSend ? "a send" : "an RDMA transfer";
  for (Connection& connection : connections_) {
    connection.endpoint.reap_request(what, cookie_for(index, iteration), operation.shape.bytes());
  }
}

void TransactionWorker::post_receives(size_t index, uint32_t iteration) {
  for (Connection& connection : connections_) {
    connection.endpoint.post_receive(connection.buffers[index].segments(),
                                     cookie_for(index, iteration));
  }
}

void TransactionWorker::reap_receives(size_t index, uint32_t iteration) {
  for (Connection& connection : connections_) {
    connection.endpoint.reap_receive("a receive", cookie_for(index, iteration),
                                     test_.operations[index].shape.bytes());
  }
}

void TransactionWorker::finish() {
  bool peer_may_be_busy = false;
  if (extended_) {
    send_signals("our end message");
    reap_signals("the peer's end message", kEndCookie);
  } else {
    // With no end message, only its disconnect tells that an RDMA after its last send is over.
    for (const Operation& operation : test_.operations) {
      if (!initiates(operation)) peer_may_be_busy = is_rdma_target(operation);
    }
  }
  for (Connection& connection : connections_) {
    if (peer_may_be_busy) {
      connection.endpoint.await_disconnect();
    } else {
      connection.endpoint.disconnect();
    }
  }
}

size_t TransactionWorker::validated_operations() const noexcept {
  return test_.validate ? test_.operations.size() - TransactionTest::kValidationOperations : 0;
}

Pattern TransactionWorker::pattern(const Connection& connection, size_t index,
                                   uint32_t iteration) const noexcept {
  return extended_ ? Pattern::positional(connection.number, index, iteration)
                   : Pattern::uniform(iteration);
}

void TransactionWorker::fill_sources(uint32_t iteration) {
  for (size_t index = 0; index < validated_operations(); ++index) {
    if (!is_source(test_.operations[index])) continue;
    for (Connection& connection : connections_) {
      pattern(connection, index, iteration).fill(connection.buffers[index].segments());
    }
  }
}

void TransactionWorker::check_destinations(uint32_t iteration) {
  for (size_t index = 0; index < validated_operations(); ++index) {
    if (is_source(test_.operations[index])) continue;
    for (Connection& connection : connections_) {
      Buffer& buffer = connection.buffers[index];
      const std::string mismatch =
          pattern(connection, index, iteration).mismatch(buffer.segments(), buffer.size());
      if (mismatch.empty()) continue;
      throw Corruption(text("wrong data in iteration %u of %s on endpoint %u: %s", iteration,
                            describe(test_.operations[index]).c_str(), connection.number,
                            mismatch.c_str()));
    }
  }
}

}  // namespace dapltest
