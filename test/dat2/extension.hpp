// The InfiniBand extension's attributes and events.
#pragma once

#include <dat2/dat_ib_extensions.h>

#include <cstring>

#include "test/support/fixtures.hpp"

namespace test {

inline constexpr unsigned kAtomicRights = +DAT_MEM_PRIV_ALL_FLAG | DAT_IB_MEM_PRIV_REMOTE_ATOMIC;

inline bool offers(const Ia& ia, std::string_view feature) {
  for (DAT_COUNT i = 0; i < ia.provider.num_provider_specific_attr; ++i) {
    const auto [name, value] = ia.provider.provider_specific_attr[i];
    if (name == feature) return value == std::string_view("TRUE");
  }
  return false;
}

struct Extended : Completion, DAT_IB_EXTENSION_EVENT_DATA {
  using Completion::status;
};

/// The next event, which must be a completion of the extension's.
inline Extended expect_extended(const Evd& evd, DAT_IB_EXT_TYPE type, Cookie cookie,
                                DAT_DTO_COMPLETION_STATUS status = DAT_DTO_SUCCESS,
                                Where where = Where()) {
  const DAT_EVENT event = evd.expect(static_cast<DAT_EVENT_NUMBER>(DAT_IB_DTO_EVENT), where);
  const Completion& done = event.event_data.dto_completion_event_data;
  DAT_IB_EXTENSION_EVENT_DATA data;
  std::memcpy(&data, event.event_extension_data, sizeof data);
  expect(data.type == type && done.user_cookie.as_64 == cookie, "it is that operation's", where);
  expect(done.status == status && +data.status == +status, "it has that status", where);
  return {done, data};
}

}  // namespace test
