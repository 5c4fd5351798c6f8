// Function cases that create and free objects.

#include "dapltest/function_cases.hpp"

namespace dapltest {
namespace {

void open_and_close(Fixture& fixture) { const Adapter again(fixture.adapter.name()); }

void open_bad_names(Fixture& fixture) {
  const std::string& good = fixture.adapter.name();
  for (const std::string& name : {std::string("no such adapter"), std::string("?"),
                                  std::string(200, 'x'), " " + good, "not-" + good}) {
    IaHandle ia;
    DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
    expect_error(open_ia(ia, name, 8, async_evd), DAT_PROVIDER_NOT_FOUND);
  }
}

void close_null(Fixture&) {
  expect_error(dat_ia_close(DAT_HANDLE_NULL, DAT_CLOSE_ABRUPT_FLAG), DAT_INVALID_HANDLE);
}

void close_with_children(Fixture& fixture) {
  IaHandle ia;
  DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
  check(open_ia(ia, fixture.adapter.name(), 8, evd), "dat_ia_open");
  DAT_PZ_HANDLE pz = DAT_HANDLE_NULL;
  DAT_EP_HANDLE ep = DAT_HANDLE_NULL;
  check(dat_pz_create(ia, &pz), "dat_pz_create");
  check(dat_evd_create(ia, 8, DAT_HANDLE_NULL, kEndpointEvents, &evd), "dat_evd_create");
  check(dat_ep_create(ia, pz, evd, evd, evd, nullptr, &ep), "dat_ep_create");
  check(dat_ia_close(ia.release(), DAT_CLOSE_ABRUPT_FLAG), "dat_ia_close");
}

void create_ep(Fixture& fixture) { check(dat_ep_free(fixture.make_ep().release()), "dat_ep_free"); }

void create_ep_on_freed_pz(Fixture& fixture) {
  const DAT_PZ_HANDLE pz = fixture.adapter.make_pz().release();
  check(dat_pz_free(pz), "dat_pz_free");
  const DAT_EVD_HANDLE evd = fixture.evd;
  EpHandle ep;
  expect_error(ep.create(dat_ep_create, fixture.ia(), pz, evd, evd, evd, nullptr),
               DAT_INVALID_HANDLE);
}

void free_ep_with_receive(Fixture& fixture) {
  Buffer page = fixture.make_page();
  EpHandle ep = fixture.make_ep();
  check(post_receive(ep, page), "dat_ep_post_recv");
  check(dat_ep_free(ep.release()), "dat_ep_free");
}

void create_pz(Fixture& fixture) {
  check(dat_pz_free(fixture.adapter.make_pz().release()), "dat_pz_free");
}

void free_pz_under_ep(Fixture& fixture) {
  const EpHandle ep = fixture.make_ep();
  expect_error(dat_pz_free(fixture.pz), DAT_INVALID_STATE);
}

void free_pz_under_lmr(Fixture& fixture) {
  const Buffer page = fixture.make_page();
  expect_error(dat_pz_free(fixture.pz), DAT_INVALID_STATE);
}

void register_page(Fixture& fixture) { expect(fixture.make_page().lmr(), "LMR handle"); }

void register_and_free(Fixture& fixture) {
  std::byte page[Fixture::kPage];
  LmrHandle lmr;
  check(register_memory(lmr, fixture.adapter, fixture.pz, page, sizeof page), "dat_lmr_create");
  check(dat_lmr_free(lmr.release()), "dat_lmr_free");
}

void register_nothing(Fixture& fixture) {
  LmrHandle lmr;
  const DAT_RETURN result = register_memory(lmr, fixture.adapter, fixture.pz, nullptr, 0);
  // DAT does not say which of the two it is.
  if (!has_type(result, DAT_INVALID_PARAMETER)) expect_error(result, DAT_LENGTH_ERROR);
}

void register_without_pz(Fixture& fixture) {
  std::byte page[Fixture::kPage];
  LmrHandle lmr;
  expect_error(register_memory(lmr, fixture.adapter, DAT_HANDLE_NULL, page, sizeof page),
               DAT_INVALID_HANDLE);
}

void free_null_lmr(Fixture&) { expect_error(dat_lmr_free(DAT_HANDLE_NULL), DAT_INVALID_HANDLE); }

template <DAT_TIMEOUT kMicroseconds>
void wait_for_nothing(Fixture& fixture) {
  DAT_EVENT event;
  DAT_COUNT more = 0;
  expect_error(dat_evd_wait(fixture.cr_evd, kMicroseconds, 1, &event, &more), DAT_TIMEOUT_EXPIRED);
}

}  // namespace

std::vector<FunctionGroup> object_groups() {
  return {
      {"hwconn",
       {{"an adapter opens and closes", open_and_close},
        {"unknown adapter names are refused", open_bad_names},
        {"closing a null adapter is refused", close_null},
        {"an abrupt close succeeds with objects alive", close_with_children}}},
      {"endpoint",
       {{"an endpoint is created and freed", create_ep},
        {"an endpoint on a freed PZ is refused", create_ep_on_freed_pz},
        {"an endpoint is freed with a receive posted", free_ep_with_receive}}},
      {"pz",
       {{"a PZ is created and freed", create_pz},
        {"a PZ with an endpoint cannot be freed", free_pz_under_ep},
        {"a PZ with an LMR cannot be freed", free_pz_under_lmr}}},
      {"mem",
       {{"memory is registered", register_page},
        {"memory is registered and freed", register_and_free},
        {"0 bytes at a null address are refused", register_nothing},
        {"a null PZ is refused", register_without_pz},
        {"freeing a null LMR is refused", free_null_lmr}}},
      {"connmgt",
       {{"a wait of 10 ms on an empty EVD times out", wait_for_nothing<10'000>},
        {"a wait of 0 on an empty EVD times out", wait_for_nothing<0>}}},
  };
}

}  // namespace dapltest
