// Replaces the calls by which the library gets memory, descriptors and threads, so that they can
// be counted and any one of them failed.
#pragma once

namespace test::faults {

/// Starts counting in the library's threads, and in this one inside `watched`.
/// The request with that number fails; none does if it is negative.
void start(long failing_request);
long requests();
/// The name of the call that was failed, or null.
const char* struck();

extern thread_local bool is_test_code;

template <class Call>
auto watched(Call call) {
  is_test_code = false;
  const auto result = call();
  is_test_code = true;
  return result;
}

}  // namespace test::faults
