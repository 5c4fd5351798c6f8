// Several connections whose server ends share an SRQ and a receive EVD.
#pragma once

#include <vector>

#include "test/support/ia.hpp"

namespace test {

struct SrqFarm {
  SrqFarm(std::size_t connections, DAT_COUNT srq_depth);

  /// Posts buffers of no length, with cookies that count up from 0.
  void stock(DAT_COUNT count);
  /// Sends empty messages on one connection, and waits until their completions are queued.
  void deliver(std::size_t connection, DAT_COUNT count = 1, Where where = Where()) const;
  /// Disconnects and resets both ends.
  void hang_up(std::size_t connection) const;
  std::size_t index_of(DAT_EP_HANDLE server) const;

  Ia client_ia;
  Ia server_ia;
  Srq srq;
  Evd received;
  std::vector<Ep> clients;
  std::vector<Ep> servers;
  Cookie next_cookie = 0;
};

}  // namespace test
