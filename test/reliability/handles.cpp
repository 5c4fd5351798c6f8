// Every handle argument of every call, given a null, a freed and each wrong kind of handle.
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

using Kinds = std::map<std::string, DAT_HANDLE>;

/// One object of each kind, under the word that its calls begin with.
Kinds one_of_each(Ia& ia) {
  const Listener listener = ia.listen();
  must(ia.ep().try_connect(listener.service));
  return {{"ia", ia},
          {"pz", ia.pz},
          {"lmr", ia.region(8).lmr},
          {"rmr", ia.rmr()},
          {"evd", ia.evd(DAT_EVD_DTO_FLAG | DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG)},
          {"cno", ia.cno()},
          {"ep", ia.ep()},
          {"srq", ia.srq(4)},
          {"psp", listener.handle},
          {"rsp", ia.reserve(ia.ep()).handle},
          {"cr", listener.requests.expect_request()}};
}

struct Handles {
  Handles() : live(one_of_each(ia)) {
    Ia closed;
    freed = one_of_each(closed);
  }

  /// `kind` is what the argument should be; "any" takes every live handle.
  void check(const std::string& kind, const std::function<DAT_RETURN(DAT_HANDLE)>& call,
             bool may_be_null = false, Where where = Where()) const {
    const auto refuses = [&](DAT_HANDLE handle) {
      check_error(call(handle), DAT_INVALID_HANDLE, kAnySubtype, where);
    };
    if (!may_be_null) refuses(DAT_HANDLE_NULL);
    for (const auto& [other, handle] : live) {
      CAPTURE(other);
      refuses(freed.at(other));
      if (other != kind && kind != "any") refuses(handle);
    }
  }

  Ia ia;
  Kinds live;
  Kinds freed;
};

template <class... Rest>
auto with_zeroes(DAT_RETURN (*call)(DAT_HANDLE, Rest...)) {
  return [call](DAT_HANDLE handle) { return call(handle, Rest{}...); };
}

std::string kind_taken_by(const std::string& name) {
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  if (name == "dat_rmr_create") return "pz";
  if (has("_create") || has("_sync_")) return "ia";
  return has("_context") || has("_type") ? "any" : name.substr(4, name.find('_', 4) - 4);
}

std::set<std::string> calls_that_begin_with_a_handle() {
  std::set<std::string> names;
  std::ifstream table(ABI_FUNCTIONS);
  for (std::string line; std::getline(table, line);) {
    std::string name, result, direction, type;
    std::istringstream(line) >> name >> result >> direction >> type;
    if (name.starts_with("dat_") && type.ends_with("_HANDLE")) names.insert(name);
  }
  return names;
}

TEST_CASE_METHOD(Handles, "every call refuses a bad first handle", "[GEN-1][GEN-2][GEN-3]") {
#define CALL(name) \
  { "dat_" #name, with_zeroes(dat_##name) }
  // clang-format off
  const std::map<std::string, std::function<DAT_RETURN(DAT_HANDLE)>> calls{
      CALL(set_consumer_context), CALL(get_consumer_context), CALL(get_handle_type),
      CALL(ia_query), CALL(ia_close), CALL(pz_create), CALL(pz_query), CALL(pz_free),
      CALL(lmr_create), CALL(lmr_query), CALL(lmr_free), CALL(lmr_sync_rdma_read),
      CALL(lmr_sync_rdma_write), CALL(rmr_create), CALL(rmr_query), CALL(rmr_bind), CALL(rmr_free),
      CALL(evd_create), CALL(evd_query), CALL(evd_resize), CALL(evd_post_se), CALL(evd_dequeue),
      CALL(evd_wait), CALL(evd_modify_cno), CALL(evd_enable), CALL(evd_disable),
      CALL(evd_set_unwaitable), CALL(evd_clear_unwaitable), CALL(evd_free),
      CALL(cno_create), CALL(cno_modify_agent), CALL(cno_query), CALL(cno_wait), CALL(cno_free),
      CALL(ep_create), CALL(ep_create_with_srq), CALL(ep_query), CALL(ep_modify), CALL(ep_connect),
      CALL(ep_dup_connect), CALL(ep_disconnect), CALL(ep_post_send), CALL(ep_post_recv),
      CALL(ep_post_rdma_read), CALL(ep_post_rdma_write), CALL(ep_get_status), CALL(ep_recv_query),
      CALL(ep_set_watermark), CALL(ep_reset), CALL(ep_free),
      CALL(srq_create), CALL(srq_post_recv), CALL(srq_query), CALL(srq_resize), CALL(srq_set_lw),
      CALL(srq_free), CALL(psp_create), CALL(psp_create_any), CALL(psp_query), CALL(psp_free),
      CALL(rsp_create), CALL(rsp_query), CALL(rsp_free),
      CALL(cr_query), CALL(cr_accept), CALL(cr_reject), CALL(cr_handoff)};
  // clang-format on
#undef CALL
  const std::set<std::string> names = calls_that_begin_with_a_handle();
  CHECK(names.size() == calls.size());
  for (const std::string& name : names) {
    CAPTURE(name);
    check(kind_taken_by(name), calls.at(name));
  }
}

TEST_CASE_METHOD(Handles, "every call refuses a bad later handle", "[GEN-1][GEN-2][GEN-3]") {
  DAT_HANDLE made = DAT_HANDLE_NULL;
  DAT_HANDLE evd = live.at("evd");
  DAT_HANDLE ep = live.at("ep");
  const Region region = ia.region(8);
  const DAT_EP_ATTR attr = ia.ep_attr();
  DAT_SRQ_ATTR srq_attr{4, 1, DAT_SRQ_LW_DEFAULT};
  DAT_CONN_QUAL qualifier = ia.unused_service().qualifier;
  const auto create_lmr = [&](DAT_MEM_TYPE type, void* memory, DAT_HANDLE pz) {
    return dat_lmr_create(ia, type, {.for_va = memory}, 8, pz, DAT_MEM_PRIV_ALL_FLAG, &made,
                          nullptr, nullptr, nullptr, nullptr);
  };
  const auto create_ep = [&](const std::array<DAT_HANDLE, 4>& parts, DAT_HANDLE srq) {
    return dat_ep_create_with_srq(ia, parts[0], parts[1], parts[2], parts[3], srq, &attr, &made);
  };
  using H = DAT_HANDLE;
  constexpr bool kMayBeNull = true;
  constexpr auto kFlag = DAT_PSP_CONSUMER_FLAG;

  check("pz", [&](H h) { return create_lmr(DAT_MEM_TYPE_VIRTUAL, region.data, h); });
  check("lmr", [&](H h) { return create_lmr(DAT_MEM_TYPE_LMR, h, ia.pz); });
  check("pz", [&](H h) { return dat_srq_create(ia, h, &srq_attr, &made); });
  check("srq", [&](H h) { return create_ep({ia.pz, evd, evd, evd}, h); });
  check("evd", [&](H h) { return dat_psp_create(ia, qualifier, h, kFlag, &made); });
  check("evd", [&](H h) { return dat_psp_create_any(ia, &qualifier, h, kFlag, &made); });
  check("evd", [&](H h) { return dat_rsp_create(ia, qualifier, ep, h, &made); });
  check("ep", [&](H h) { return dat_ep_dup_connect(ep, h, 1, 0, nullptr, DAT_QOS_BEST_EFFORT); });
  check("ep", [&](H h) { return Ep{.handle = h}.try_bind(live.at("rmr"), region, 0); });
  check("ep", [&](H h) { return dat_cr_accept(live.at("cr"), h, 0, nullptr); });

  const auto reserve = [&](H h) { return dat_rsp_create(ia, qualifier, h, evd, &made); };
  const auto create_evd = [&](H h) { return dat_evd_create(ia, 1, h, DAT_EVD_DTO_FLAG, &made); };
  const auto attach = [&](H h) { return dat_evd_modify_cno(evd, h); };
  const auto open = [&](H h) { return dat_ia_open(adapter().data(), 1, &h, &made); };
  check("ep", reserve, kMayBeNull);
  check("cno", create_evd, kMayBeNull);
  check("cno", attach, kMayBeNull);
  check("evd", open, kMayBeNull);
  for (std::size_t place = 0; place < 4; ++place) {
    for (const bool shares : {false, true}) {
      const auto create = [&](H h) {
        std::array<H, 4> p{ia.pz, evd, evd, evd};
        p[place] = h;
        return shares ? create_ep(p, live.at("srq"))
                      : dat_ep_create(ia, p[0], p[1], p[2], p[3], &attr, &made);
      };
      check(place == 0 ? "pz" : "evd", create, kMayBeNull);
    }
  }
  CHECK(made == DAT_HANDLE_NULL);
}

}  // namespace
}  // namespace test
