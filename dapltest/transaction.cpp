// The transaction test (-T T): a list of transfers, repeated on many threads and endpoints.

#include "dapltest/sides.hpp"
#include "dapltest/statistics.hpp"
#include "dapltest/transaction_worker.hpp"
#include "dapltest/workers.hpp"

namespace dapltest {
namespace {

Totals totals_of(const TransactionTest& test) {
  const double repeats = static_cast<double>(test.load.connections()) * test.load.iterations;
  Totals totals;
  for (const Operation& operation : test.operations) {
    const double bytes = repeats * static_cast<double>(operation.shape.bytes());
    totals.operations += repeats;
    switch (operation.transfer) {
      case Transfer::kRead: totals.bytes_read += bytes; break;
      case Transfer::kWrite: totals.bytes_written += bytes; break;
      case Transfer::kSend:
        (operation.by_server ? totals.bytes_received : totals.bytes_sent) += bytes;
        break;
    }
  }
  return totals;
}

class Transaction {
 protected:
  Transaction(const Context& context, TransactionTest test, TransactionWorker::Side side)
      : patience_(context.patience), test_(std::move(test)) {
    for (uint32_t thread = 0; thread < test_.load.threads; ++thread) {
      workers_.emplace_back(context, test_, side, thread);
    }
  }

  Patience& patience_;
  const TransactionTest test_;
  std::deque<TransactionWorker> workers_;
};

class TransactionClient final : public ClientSide, Transaction {
 public:
  TransactionClient(const Context& context, const TransactionTest& test)
      : Transaction(context, test, TransactionWorker::Side::kClient) {}

  Request request() const override { return test_; }

  std::string run(const Destination& first_listener, bool extended) override {
    const Seconds taken = run_workers(test_.load.threads, patience_, [&](uint32_t thread) {
      workers_[thread].connect(first_listener);
      return workers_[thread].run(extended);
    });
    return statistics_table(test_.load, totals_of(test_), taken);
  }
};

class TransactionServer final : public ServerSide, Transaction {
 public:
  TransactionServer(const Context& context, const TransactionTest& test)
      : Transaction(context, test, TransactionWorker::Side::kServer) {}

  std::vector<Listener*> listeners() override {
    std::vector<Listener*> all;
    for (TransactionWorker& worker : workers_) worker.add_listeners_to(all);
    return all;
  }

  std::string run(bool extended) override {
    run_workers(test_.load.threads, patience_, [&](uint32_t thread) {
      workers_[thread].accept();
      return workers_[thread].run(extended);
    });
    return {};
  }
};

}  // namespace

std::unique_ptr<ClientSide> make_client_side(const Context& context, const TransactionTest& test) {
  return std::make_unique<TransactionClient>(context, test);
}

std::unique_ptr<ServerSide> make_server_side(const ServerContext& context,
                                             const TransactionTest& test) {
  return std::make_unique<TransactionServer>(context, test);
}

}  // namespace dapltest
