// Function cases that query objects.

#include "dapltest/function_cases.hpp"
#include "dapltest/listener.hpp"

namespace dapltest {
namespace {

template <class Mask, class Parameters>
using QueryCall = DAT_RETURN (*)(DAT_HANDLE, Mask, Parameters*);

template <class Mask, class Parameters>
Parameters query(QueryCall<Mask, Parameters> call, DAT_HANDLE handle, auto mask) {
  Parameters parameters{};
  check(call(handle, static_cast<Mask>(mask), &parameters), "the query");
  return parameters;
}

template <class Mask, class Parameters>
void query_null_handle(QueryCall<Mask, Parameters> call, Mask mask) {
  Parameters parameters{};
  expect_error(call(DAT_HANDLE_NULL, mask, &parameters), DAT_INVALID_HANDLE);
}

/// A PSP on some free qualifier.
struct AnyPsp {
  explicit AnyPsp(const Fixture& fixture) {
    check(psp.create(dat_psp_create_any, fixture.ia(), &qualifier, DAT_EVD_HANDLE{fixture.cr_evd},
                     DAT_PSP_CONSUMER_FLAG),
          "dat_psp_create_any");
  }

  DAT_CONN_QUAL qualifier = 0;
  PspHandle psp;
};

void query_ia(Fixture& fixture) {
  const Adapter& adapter = fixture.adapter;
  expect(adapter.limits().ia_address_ptr, "address");
  expect(adapter.limits().max_eps > 0, "max_eps");
  expect(adapter.provider().dapl_version_major == DAT_VERSION_MAJOR, "DAT version");
}

void query_cno(Fixture& fixture) {
  const CnoHandle cno = fixture.adapter.make_cno();
  expect(query(dat_cno_query, cno, DAT_CNO_FIELD_ALL).ia_handle == fixture.ia(), "ia_handle");
}

void query_evd(Fixture& fixture) {
  const auto found = query(dat_evd_query, fixture.cr_evd, DAT_EVD_FIELD_ALL);
  expect(found.ia_handle == fixture.ia(), "ia_handle");
  expect(found.evd_flags == DAT_EVD_CR_FLAG, "evd_flags");
}

void query_psp(Fixture& fixture) {
  const AnyPsp listening(fixture);
  const auto found = query(dat_psp_query, listening.psp, DAT_PSP_FIELD_ALL);
  expect(found.conn_qual == listening.qualifier, "conn_qual");
  expect(found.evd_handle == fixture.cr_evd, "evd_handle");
}

void query_rsp(Fixture& fixture) {
  const EpHandle ep = fixture.make_ep();
  RspHandle rsp;
  DAT_CONN_QUAL next = Fixture::kFirstQualifier;
  check(fixture.create_rsp(rsp, ep, next), "dat_rsp_create");
  const auto found = query(dat_rsp_query, rsp, DAT_RSP_FIELD_ALL);
  expect(found.conn_qual == next - 1, "conn_qual");
  expect(found.ep_handle == ep, "ep_handle");
}

void query_cr(Fixture& fixture) {
  constexpr DAT_TIMEOUT kTimeout = 30'000'000;
  const AnyPsp listening(fixture);
  const EpHandle ep = fixture.make_ep();
  std::string greeting = "to myself";
  check(dat_ep_connect(ep, fixture.adapter.limits().ia_address_ptr, listening.qualifier, kTimeout,
                       static_cast<DAT_COUNT>(greeting.size()), greeting.data(),
                       DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG),
        "dat_ep_connect");
  DAT_EVENT event;
  DAT_COUNT more = 0;
  check(dat_evd_wait(fixture.cr_evd, kTimeout, 1, &event, &more), "dat_evd_wait");
  expect(private_data_of(request_of(event)).starts_with(greeting), "private data");
}

void query_ep(Fixture& fixture) {
  const EpHandle ep = fixture.make_ep();
  const auto found = query(dat_ep_query, ep, DAT_EP_FIELD_ALL);
  expect(found.ep_state == DAT_EP_STATE_UNCONNECTED, "ep_state");
  expect(found.pz_handle == fixture.pz, "pz_handle");
}

void query_pz(Fixture& fixture) {
  expect(query(dat_pz_query, fixture.pz, DAT_PZ_FIELD_ALL).ia_handle == fixture.ia(), "ia_handle");
}

void query_lmr(Fixture& fixture) {
  const Buffer page = fixture.make_page();
  const auto found = query(dat_lmr_query, page.lmr(), DAT_LMR_FIELD_ALL);
  expect(found.length == page.size(), "length");
  expect(found.pz_handle == fixture.pz, "pz_handle");
}

void query_rmr(Fixture& fixture) {
  RmrHandle rmr;
  check(rmr.create(dat_rmr_create, DAT_PZ_HANDLE{fixture.pz}), "dat_rmr_create");
  expect(query(dat_rmr_query, rmr, DAT_RMR_FIELD_PZ_HANDLE).pz_handle == fixture.pz, "pz_handle");
}

void query_ia_into_null(Fixture& fixture) {
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  expect_error(dat_ia_query(fixture.ia(), &async_evd, DAT_IA_ALL, nullptr, 0, nullptr),
               DAT_INVALID_PARAMETER);
}

void query_null_ia(Fixture&) {
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  DAT_IA_ATTR limits{};
  expect_error(dat_ia_query(DAT_HANDLE_NULL, &async_evd, DAT_IA_ALL, &limits, 0, nullptr),
               DAT_INVALID_HANDLE);
}

void query_cno_into_null(Fixture& fixture) {
  expect_error(dat_cno_query(fixture.adapter.make_cno(), DAT_CNO_FIELD_ALL, nullptr),
               DAT_INVALID_PARAMETER);
}

void query_null_cno(Fixture&) { query_null_handle(dat_cno_query, DAT_CNO_FIELD_ALL); }

void query_evd_into_null(Fixture& fixture) {
  expect_error(dat_evd_query(fixture.evd, DAT_EVD_FIELD_ALL, nullptr), DAT_INVALID_PARAMETER);
}

void query_null_evd(Fixture&) { query_null_handle(dat_evd_query, DAT_EVD_FIELD_ALL); }

void query_psp_into_null(Fixture& fixture) {
  expect_error(dat_psp_query(AnyPsp(fixture).psp, DAT_PSP_FIELD_ALL, nullptr),
               DAT_INVALID_PARAMETER);
}

void query_null_psp(Fixture&) { query_null_handle(dat_psp_query, DAT_PSP_FIELD_ALL); }

}  // namespace

FunctionGroup query_group() {
  return {"queryinfo",
          {{"an IA is queried", query_ia},
           {"a CNO is queried", query_cno},
           {"an EVD is queried", query_evd},
           {"a PSP is queried", query_psp},
           {"an RSP is queried", query_rsp},
           {"a CR is queried", query_cr},
           {"an endpoint is queried", query_ep},
           {"a PZ is queried", query_pz},
           {"an LMR is queried", query_lmr},
           {"an RMR is queried", query_rmr},
           {"an IA query with no room for the answer is refused", query_ia_into_null},
           {"a query of a null IA is refused", query_null_ia},
           {"a CNO query with no room for the answer is refused", query_cno_into_null},
           {"a query of a null CNO is refused", query_null_cno},
           {"an EVD query with no room for the answer is refused", query_evd_into_null},
           {"a query of a null EVD is refused", query_null_evd},
           {"a PSP query with no room for the answer is refused", query_psp_into_null},
           {"a query of a null PSP is refused", query_null_psp}}};
}

}  // namespace dapltest
