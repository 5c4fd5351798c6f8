// Each request for memory, a mapping, a descriptor or a thread fails in turn.
#include <sys/mman.h>

#include <cstring>

#include "test/reliability/census.hpp"
#include "test/reliability/faults.hpp"
#include "test/reliability/seccomp.hpp"
#include "test/support/fixtures.hpp"

namespace test {
namespace {

using faults::watched;

/// Runs `story` in a new process for each request that it makes, and checks that nothing leaks.
void fail_each_request(const std::function<void()>& story) {
  must(Ia().close());  // The registry has tests of its own.
  long number = 0;
  for (bool struck = true; struck; ++number) {
    Child child([&](const Channel& parent) {
      CAPTURE(number);
      const Census before = Census::take();
      faults::start(number);
      story();
      before.expect_restored();
      parent.put(faults::struck() != nullptr);
    });
    struck = child.get<bool>();
    child.join();
  }
  CHECK(number > 10);
}

/// One object of each kind, made and changed by calls that may fail.
struct Objects {
  /// A call that is struck must say so, change nothing, and work the next time.
  template <class Call>
  void attempt(Call call, Where where = Where()) {
    const bool struck_before = faults::struck();
    const auto before = std::pair(snapshot(), Census::take());
    const DAT_RETURN result = watched(call);
    if (struck_before || !faults::struck()) return must(result, where);
    CAPTURE(faults::struck(), where.line);
    check_error(result, DAT_INSUFFICIENT_RESOURCES, kAnySubtype, where);
    CHECK(snapshot() == before.first);
    before.second.expect_restored(where);
    must(call(), where);
  }

  std::vector<std::uint64_t> snapshot() const {
    std::vector<std::uint64_t> facts;
    const auto note = [&](auto... values) { (facts.push_back(std::uint64_t(values)), ...); };
    note(ia, async, pz, cno, evd.handle, lmr, shared_lmr, rmr, key, srq.handle, ep.handle, sharer,
         psp, rsp);
    if (evd) note(evd.query().evd_qlen);
    if (srq) note(srq.query().max_recv_dtos, srq.query().available_dto_count);
    if (ep) note(ep.state(), ep.buffers_held(), ep.query().ep_attr.max_recv_dtos);
    return facts;
  }

  DAT_HANDLE ia{}, async{}, pz{}, cno{}, lmr{}, shared_lmr{}, rmr{}, sharer{}, psp{}, rsp{};
  DAT_RMR_CONTEXT key = 0;
  Evd evd;
  Srq srq;
  Ep ep;
};

void make_and_change_everything() {
  Objects o;
  std::string name = adapter();
  const DAT_OS_WAIT_PROXY_AGENT agent{nullptr, [](DAT_PVOID, DAT_EVD_HANDLE) {}};
  constexpr auto kEvents = static_cast<DAT_EVD_FLAGS>(DAT_EVD_DEFAULT_FLAG | DAT_EVD_SOFTWARE_FLAG);
  o.attempt([&] { return dat_ia_open(name.data(), 8, &o.async, &o.ia); });
  o.attempt([&] { return dat_pz_create(o.ia, &o.pz); });
  o.attempt([&] { return dat_cno_create(o.ia, agent, &o.cno); });
  o.attempt([&] { return dat_cno_modify_agent(o.cno, agent); });
  o.attempt([&] { return dat_evd_create(o.ia, 8, nullptr, kEvents, &o.evd.handle); });
  o.evd.post(1);
  o.attempt([&] { return dat_evd_resize(o.evd, 16); });
  o.evd.expect_software(1);

  Region memory{.size = 4 * kKiB};
  memory.data = static_cast<std::uint8_t*>(
      mmap(nullptr, memory.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  char id[DAT_LMR_COOKIE_SIZE] = "id";
  for (const DAT_MEM_TYPE type : {DAT_MEM_TYPE_VIRTUAL, DAT_MEM_TYPE_SHARED_VIRTUAL}) {
    o.attempt([&] {
      return dat_lmr_create(o.ia, type, {.for_shared_memory = {memory.data, &id}}, memory.size,
                            o.pz, DAT_MEM_PRIV_ALL_FLAG, o.lmr ? &o.shared_lmr : &o.lmr,
                            &memory.lmr_context, nullptr, nullptr, nullptr);
    });
  }
  o.attempt([&] { return dat_rmr_create(o.pz, &o.rmr); });

  DAT_SRQ_ATTR srq_attr{2, 1, DAT_SRQ_LW_DEFAULT};
  o.attempt([&] { return dat_srq_create(o.ia, o.pz, &srq_attr, &o.srq.handle); });
  o.srq.receive(memory);
  o.attempt([&] { return dat_srq_resize(o.srq, 8); });
  o.attempt([&] { return dat_ep_create(o.ia, o.pz, o.evd, o.evd, o.evd, nullptr, &o.ep.handle); });
  o.ep.receive(memory, 2);
  DAT_EP_PARAM param = o.ep.query();
  param.ep_attr.max_recv_dtos = 100;
  o.attempt([&] { return dat_ep_modify(o.ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &param); });
  o.attempt([&] {
    return dat_ep_create_with_srq(o.ia, o.pz, o.evd, o.evd, o.evd, o.srq, &param.ep_attr,
                                  &o.sharer);
  });

  DAT_CONN_QUAL port = 0;
  o.attempt([&] { return dat_psp_create_any(o.ia, &port, o.evd, DAT_PSP_CONSUMER_FLAG, &o.psp); });
  must(dat_psp_free(o.psp));
  o.attempt([&] { return dat_rsp_create(o.ia, port, o.sharer, o.evd, &o.rsp); });
  must(dat_rsp_free(o.rsp));

  Service nobody{{}, port};
  std::memcpy(&nobody.address, param.local_ia_address_ptr, sizeof(sockaddr_in));
  must(o.ep.try_connect(nobody));
  o.ep.disconnect();
  o.attempt([&] { return o.ep.try_bind(o.rmr, memory, DAT_MEM_PRIV_ALL_FLAG, 3, 0, &o.key); });
  o.attempt([&] { return dat_ep_reset(o.ep); });
  o.evd.expect_flushed(2);
  o.evd.next();  // The end of the connect.
  o.evd.expect_bind(3, DAT_DTO_ERR_FLUSHED);

  const long requests = faults::requests();
  must(watched([&] {
    return dat_ep_free(o.ep) | dat_ep_free(o.sharer) | dat_srq_free(o.srq) | dat_rmr_free(o.rmr) |
           dat_lmr_free(o.lmr) | dat_lmr_free(o.shared_lmr) | dat_evd_free(o.evd) |
           dat_cno_free(o.cno) | dat_pz_free(o.pz) | dat_ia_close(o.ia, DAT_CLOSE_GRACEFUL_FLAG);
  }));
  expect(faults::requests() == requests, "nothing is needed to free things");
}

TEST_CASE("a call that finds no resource says so and changes nothing", "[GEN-5]") {
  fail_each_request(make_and_change_everything);
}

/// Makes a call that may fail for lack of a resource, but not twice.
template <class Call>
void insist(Call call, Where where = Where()) {
  const DAT_RETURN result = watched(call);
  must(is_error(result, DAT_INSUFFICIENT_RESOURCES) && faults::struck() ? call() : result, where);
}

/// Waits with no call, so that the library's threads do the work and meet the failures.
std::optional<DAT_EVENT> overhear(const Evd& evd) {
  sleep_for(2 * kMillisecond);
  return evd.poll();
}

/// Connects, and sends a message before its receive. False if the connection failed on the way.
bool converse(const Ep& client, const Ep& server, const Listener& listener) {
  const Region inbox = server.region(64 * kKiB);
  insist([&] { return client.try_connect(listener.service, "hello"); });
  bool accepted = false;
  std::optional<DAT_EVENT> outcome;
  eventually([&] {
    if (const auto request = listener.requests.poll()) {
      insist(
          [&] { return server.try_accept(request->event_data.cr_arrival_event_data.cr_handle); });
      accepted = true;
    }
    return (outcome = overhear(client.connection)).has_value();
  });
  const bool served =
      accepted && server.connection.next().event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
  if (!served || outcome->event_number != DAT_CONNECTION_EVENT_ESTABLISHED) return false;

  client.send(client.region(inbox.size).fill(1), 1);
  sleep_for(5 * kMillisecond);
  server.receive(inbox, 2);
  const Completion received = server.receives.completion();
  expect(client.requests.completion().user_cookie.as_64 == 1 && received.user_cookie.as_64 == 2,
         "both cookies come back");
  return received.status == DAT_DTO_SUCCESS && inbox.holds(1);
}

TEST_CASE("a lack of resources ends one connection at worst", "[GEN-5]") {
  fail_each_request([] {
    Strangers s;
    if (converse(s.client, s.server, s.server_ia.listener())) return;
    expect(faults::struck(), "a connection fails only for a reason");
    expect(converse(s.client_ia.ep(), s.server_ia.ep(), s.server_ia.listener()), "the next works");
  });
}

TEST_CASE("small messages over shared memory need no system call and no allocation") {
  if (Ia().device() != "shm") skip("the device is not shm");
  require_seccomp();
  Child child([](const Channel&) {
    const Pair p;
    Iov there(p.client.region(8));
    Iov back(p.server.region(8));
    const auto pass = [](const Ep& from, Iov& source, const Ep& to, Iov& sink) {
      DAT_RETURN failures = dat_ep_post_recv(to, 1, sink.triplets(), {}, {});
      failures |= dat_ep_post_send(from, 1, source.triplets(), {}, {});
      DAT_EVENT event;
      while (dat_evd_dequeue(to.receives, &event) != DAT_SUCCESS) continue;
      while (dat_evd_dequeue(from.requests, &event) != DAT_SUCCESS) continue;
      return failures;
    };
    faults::start(-1);
    count_system_calls();
    // A pause in our polling puts the receiver to sleep, and waking it takes a call. So it is
    // enough that one stretch, of many laps of the ring, is free of them.
    const Stopwatch watch;
    for (unsigned clean_trips = 0; clean_trips < 2000 && !watch.expired();) {
      const std::uint64_t before = system_calls();
      must(watched([&] {
        return pass(p.client, there, p.server, back) | pass(p.server, back, p.client, there);
      }));
      clean_trips = system_calls() == before ? clean_trips + 1 : 0;
    }
    CHECK(!watch.expired());
    CHECK(faults::requests() == 0);
  });
  CHECK_NOTHROW(child.join());
}

}  // namespace
}  // namespace test
