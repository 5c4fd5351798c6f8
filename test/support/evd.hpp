// An EVD, seen as a sequence of expected events. Anything unexpected throws.
#pragma once

#include <dat/udat.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "test/support/expect.hpp"

namespace test {

using Cookie = std::uint64_t;
using Completion = DAT_DTO_COMPLETION_EVENT_DATA;

constexpr DAT_VLEN kAnyLength = ~DAT_VLEN{0};

struct Evd {
  DAT_EVD_HANDLE handle = DAT_HANDLE_NULL;
  operator DAT_EVD_HANDLE() const { return handle; }

  /// The next event: by dat_evd_wait, by dequeuing until one comes, and by one dequeue.
  DAT_EVENT next(Where where = Where()) const;
  DAT_EVENT spin(Where where = Where()) const;
  std::optional<DAT_EVENT> poll(Where where = Where()) const;

  DAT_EVENT expect(DAT_EVENT_NUMBER number, Where where = Where()) const;
  Completion completion(Where where = Where()) const;
  /// A successful completion, whatever its cookie.
  Completion success(Where where = Where()) const;
  Completion expect_done(Cookie cookie, DAT_VLEN length = kAnyLength, Where where = Where()) const;
  Completion expect_status(Cookie cookie, DAT_DTO_COMPLETION_STATUS status,
                           Where where = Where()) const;
  void expect_flushed(Cookie cookie, Where where = Where()) const;
  /// Cookies 0 to `count` - 1 in order, with no success after a failure. Returns the successes.
  std::size_t expect_settled(std::size_t count, Where where = Where()) const;
  DAT_RMR_BIND_COMPLETION_EVENT_DATA expect_bind(
      Cookie cookie, DAT_DTO_COMPLETION_STATUS status = DAT_RMR_BIND_SUCCESS,
      Where where = Where()) const;
  DAT_CR_HANDLE expect_request(Where where = Where()) const;
  /// DISCONNECTED or BROKEN, where DAT allows either.
  void expect_end(Where where = Where()) const;
  void expect_async(DAT_HANDLE subject, DAT_COUNT reason, Where where = Where()) const;
  void expect_software(std::uintptr_t value, Where where = Where()) const;
  /// No event now; and none for a moment more.
  void expect_empty(Where where = Where()) const;
  void expect_quiet(Where where = Where()) const;

  /// Waits until `count` events, fewer than the EVD's length, are queued, and removes none.
  void await_queued(DAT_COUNT count, Where where = Where()) const;
  DAT_RETURN try_wait(DAT_TIMEOUT timeout, DAT_COUNT threshold = 1) const;
  DAT_RETURN try_post(std::uintptr_t value) const;
  void post(std::uintptr_t value, Where where = Where()) const;
  DAT_EVD_PARAM query(Where where = Where()) const;
};

}  // namespace test
