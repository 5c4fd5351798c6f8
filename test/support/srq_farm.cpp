#include "test/support/srq_farm.hpp"

#include "test/support/pair.hpp"
#include "test/support/status.hpp"

namespace test {

SrqFarm::SrqFarm(std::size_t connections, DAT_COUNT srq_depth)
    : srq(server_ia.srq(srq_depth)), received(server_ia.evd(DAT_EVD_DTO_FLAG, 256)) {
  for (std::size_t i = 0; i < connections; ++i) {
    clients.push_back(client_ia.ep({.depth = 512}));
    servers.push_back(server_ia.ep({.srq = srq, .receives = received}));
    connect(clients[i], servers[i]);
  }
}

void SrqFarm::stock(DAT_COUNT count) {
  while (count-- > 0) srq.receive({}, next_cookie++);
}

void SrqFarm::deliver(std::size_t connection, DAT_COUNT count, Where where) const {
  const DAT_SRQ_PARAM before = srq.query(where);
  for (DAT_COUNT i = 0; i < count; ++i) clients[connection].send({}, 0, 0, where);
  received.await_queued(before.outstanding_dto_count - before.available_dto_count + count, where);
}

void SrqFarm::hang_up(std::size_t connection) const {
  servers[connection].disconnect();
  for (const Ep& ep : {clients[connection], servers[connection]}) {
    ep.expect(DAT_CONNECTION_EVENT_DISCONNECTED);
    must(dat_ep_reset(ep));
  }
}

std::size_t SrqFarm::index_of(DAT_EP_HANDLE server) const {
  for (std::size_t i = 0; i < servers.size(); ++i) {
    if (servers[i].handle == server) return i;
  }
  fail("the endpoint is none of the SRQ's");
}

}  // namespace test
