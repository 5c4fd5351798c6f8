// The passive side of setting up: accepts sockets, and turns their greetings into requests.
#pragma once

#include "provider/iwarp/hub.hpp"

namespace iwarp {

std::unique_ptr<tavor::Listener> listen(Hub& hub, uint16_t port, tavor::Acceptor& acceptor);

}  // namespace iwarp
