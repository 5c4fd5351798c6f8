// The two halves of a test that runs between a client and a server.
//
// A half gets all its resources when it is made, before the other side is told to start.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "dapltest/command.hpp"
#include "dapltest/endpoint.hpp"
#include "dapltest/listener.hpp"

namespace dapltest {

class ClientSide {
 public:
  virtual ~ClientSide() = default;

  /// The test as the server must be told of it, with the adapter's limits applied.
  virtual Request request() const = 0;

  /// Returns the statistics to print. `extended` is explained in wire.hpp.
  virtual std::string run(const Destination& first_listener, bool extended) = 0;
};

class ServerSide {
 public:
  virtual ~ServerSide() = default;

  /// These need consecutive qualifiers before the client is answered.
  virtual std::vector<Listener*> listeners() = 0;

  /// Returns what the client should print for us, if anything.
  virtual std::string run(bool extended) = 0;
};

struct ServerContext : Context {
  /// Set once a client has asked the server to quit.
  const std::atomic<bool>& quitting;
};

std::unique_ptr<ClientSide> make_client_side(const Context& context, const TransactionTest& test);
std::unique_ptr<ClientSide> make_client_side(const Context& context, const PerformanceTest& test);
std::unique_ptr<ClientSide> make_client_side(const Context& context, const SrqTest& test);

std::unique_ptr<ServerSide> make_server_side(const ServerContext& context,
                                             const TransactionTest& test);
std::unique_ptr<ServerSide> make_server_side(const ServerContext& context,
                                             const PerformanceTest& test);
std::unique_ptr<ServerSide> make_server_side(const ServerContext& context, const SrqTest& test);

}  // namespace dapltest
