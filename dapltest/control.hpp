// The connection over which a client and a server agree on a test.
#pragma once

#include "dapltest/buffer.hpp"
#include "dapltest/endpoint.hpp"
#include "dapltest/wire.hpp"

namespace dapltest {

/// Carries up to two messages each way.
class Control {
 public:
  explicit Control(const Context& context);

  /// Tries again for a while if the server says that it is busy.
  void connect(const Destination& server);
  void accept(CrHandle request);
  bool connected() const { return endpoint_.connected(); }
  void disconnect() { endpoint_.disconnect(); }

  void send(const char* what, const Message& message);
  Message receive(const char* what, Seconds limit);
  Message receive(const char* what) { return receive(what, patience_.limit()); }

 private:
  void post_receives();

  const Patience& patience_;
  PzHandle pz_;
  Buffer outgoing_;
  Buffer incoming_;  // One segment for each message.
  Endpoint endpoint_;
  size_t received_ = 0;
};

}  // namespace dapltest
