// Each request for memory, a mapping, a descriptor, a port or a thread fails in turn.
#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "test/reliability/census.hpp"
#include "test/reliability/faults.hpp"
#include "test/support/fixtures.hpp"
#include "test/support/mapping.hpp"

namespace test {
namespace {

using faults::watched;

using Calls = std::set<std::string_view>;

/// Runs `story` in a new process for each request that it makes after its faults::start, and
/// checks that nothing leaks. Returns the calls that were failed.
Calls fail_each_request(const std::function<void(const faults::Target&)>& story) {
  must(Ia().close());  // The registry has tests of its own.
  const auto strikes = [&](const faults::Target& target) {
    CAPTURE(std::string(target.call), target.number);
    Child child([&](const Channel& parent) {
      const Census before = Census::take();
      story(target);
      before.expect_restored();
      parent.put(faults::struck());
    });
    const bool struck = child.get<bool>();
    child.join();
    return struck;
  };
  Calls struck;
  for (const std::string_view call : faults::kCalls) {
    for (long number = 0; strikes({call, number}); ++number) struck.insert(call);
  }
  return struck;
}

/// Notices when the library reaches a call by a name that is not replaced.
void check_struck(const Calls& struck, std::initializer_list<std::string> calls) {
  for (const std::string& call : calls) {
    CAPTURE(call);
    CHECK(struck.contains(call));
  }
}

DAT_RETURN share(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, Region& memory) {
  char id[DAT_LMR_COOKIE_SIZE] = "id";
  return dat_lmr_create(ia, DAT_MEM_TYPE_SHARED_VIRTUAL, {.for_shared_memory = {memory.data, &id}},
                        memory.size, pz, DAT_MEM_PRIV_ALL_FLAG, &memory.lmr, &memory.lmr_context,
                        &memory.rmr_context, nullptr, nullptr);
}

/// A call may also ask for what only serves speed: a lane of its own, or a file for peers to map.
enum class Needs { kAll, kSome };

/// One object of each kind, made and changed by calls that may fail.
struct Objects {
  /// A call that is struck must say so, change nothing, and work the next time.
  template <class Call>
  void attempt(Call call, Needs needs = Needs::kAll, Where where = Where()) {
    const bool struck_before = faults::struck();
    const auto before = std::pair(snapshot(), Census::take());
    const DAT_RETURN result = watched(call);
    if (struck_before || !faults::struck()) return must(result, where);
    if (result == DAT_SUCCESS && needs == Needs::kSome) return;
    CAPTURE(where.line);
    check_error(result, DAT_INSUFFICIENT_RESOURCES, kAnySubtype, where);
    CHECK(snapshot() == before.first);
    before.second.expect_restored(where);
    must(call(), where);
  }

  std::vector<std::uint64_t> snapshot() const {
    std::vector<std::uint64_t> facts;
    const auto note = [&](auto... values) { (facts.push_back(std::uint64_t(values)), ...); };
    note(ia, async, pz, cno, evd.handle, lmr, shared.lmr, rmr, key, srq.handle, ep.handle, sharer,
         psp, rsp);
    if (evd) note(evd.query().evd_qlen);
    if (srq) note(srq.query().max_recv_dtos, srq.query().available_dto_count);
    if (ep) note(ep.state(), ep.buffers_held(), ep.query().ep_attr.max_recv_dtos);
    return facts;
  }

  DAT_HANDLE ia{}, async{}, pz{}, cno{}, lmr{}, rmr{}, sharer{}, psp{}, rsp{};
  DAT_RMR_CONTEXT key = 0;
  Region shared;
  Evd evd;
  Srq srq;
  Ep ep;
};

void make_and_change_everything(const faults::Target& target) {
  faults::start(target);
  Objects o;
  std::string name = adapter();
  const DAT_OS_WAIT_PROXY_AGENT agent{nullptr, [](DAT_PVOID, DAT_EVD_HANDLE) {}};
  constexpr auto kEvents = static_cast<DAT_EVD_FLAGS>(DAT_EVD_DEFAULT_FLAG | DAT_EVD_SOFTWARE_FLAG);
  o.attempt([&] { return dat_ia_open(name.data(), 8, &o.async, &o.ia); });
  o.attempt([&] { return dat_pz_create(o.ia, &o.pz); });
  o.attempt([&] { return dat_cno_create(o.ia, agent, &o.cno); }, Needs::kSome);
  o.attempt([&] { return dat_cno_modify_agent(o.cno, agent); });
  o.attempt([&] { return dat_evd_create(o.ia, 8, nullptr, kEvents, &o.evd.handle); }, Needs::kSome);
  o.evd.post(1);
  o.attempt([&] { return dat_evd_resize(o.evd, 16); });
  o.evd.expect_software(1);

  const Mapping pages(4 * kKiB, MAP_SHARED);
  Region& memory = o.shared = {pages.data(), 4 * kKiB};
  o.attempt([&] {
    return dat_lmr_create(o.ia, DAT_MEM_TYPE_VIRTUAL, {.for_va = memory.data}, memory.size, o.pz,
                          DAT_MEM_PRIV_ALL_FLAG, &o.lmr, nullptr, nullptr, nullptr, nullptr);
  });
  o.attempt([&] { return share(o.ia, o.pz, memory); }, Needs::kSome);
  o.attempt([&] { return dat_rmr_create(o.pz, &o.rmr); });

  DAT_SRQ_ATTR srq_attr{2, 1, DAT_SRQ_LW_DEFAULT};
  o.attempt([&] { return dat_srq_create(o.ia, o.pz, &srq_attr, &o.srq.handle); }, Needs::kSome);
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
           dat_lmr_free(o.lmr) | dat_lmr_free(o.shared.lmr) | dat_evd_free(o.evd) |
           dat_cno_free(o.cno) | dat_pz_free(o.pz) | dat_ia_close(o.ia, DAT_CLOSE_GRACEFUL_FLAG);
  }));
  expect(faults::requests() == requests, "nothing is needed to free things");
}

TEST_CASE("a call that finds no resource says so and changes nothing", "[GEN-5]") {
  check_struck(fail_each_request(make_and_change_everything),
               {"new", "mmap", "mremap", "timerfd_create", "eventfd", "epoll_create1", "epoll_ctl",
                "open", "socket", "pthread_create"});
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
  const Calls struck = fail_each_request([](const faults::Target& target) {
    faults::start(target);
    Strangers s;
    if (converse(s.client, s.server, s.server_ia.listener())) return;
    expect(faults::struck(), "a connection fails only for a reason");
    expect(converse(s.client_ia.ep(), s.server_ia.ep(), s.server_ia.listener()), "the next works");
  });
  check_struck(struck, {"new", "socket", "accept4", "epoll_ctl"});
  if (Ia().device() == "shm") {
    check_struck(struck, {"memfd_create", "ftruncate", "mmap", "sendmsg", "recvmsg"});
  } else {
    check_struck(struck, {"connect"});
  }
}

TEST_CASE("a shared file that cannot be opened or mapped is reached all the same", "[GEN-5]") {
  if (Ia().device() != "shm") skip("the device is not shm");
  const Calls struck = fail_each_request([](const faults::Target& target) {
    constexpr std::size_t kSize = kMiB;
    // It has no path, so the library looks for it among the program's descriptors.
    const int file = memfd_create("shared", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    expect(ftruncate(file, kSize) == 0 && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) == 0,
           "there is a sealed file");
    const Mapping pages(kSize, MAP_SHARED, file);
    const Pair p;
    const Region source = p.client.region(kSize).fill(1);
    Iov iov(source);
    faults::start(target);

    Region shared{pages.data(), kSize};
    insist([&] { return share(p.server_ia, p.server.pz, shared); });
    const DAT_RMR_TRIPLET remote = shared.remote();
    for (int write = 0; write < 3; ++write) {  // The first only asks for the file.
      must(watched(
          [&] { return dat_ep_post_rdma_write(p.client, 1, iov.triplets(), {}, &remote, {}); }));
      p.client.requests.expect_done(0, kSize);
    }
    expect(shared.holds(1), "the write lands");
    close(file);
  });
  check_struck(struck, {"open", "openat", "opendir", "mmap"});
}

}  // namespace
}  // namespace test
