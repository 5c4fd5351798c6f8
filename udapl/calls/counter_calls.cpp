#include "udapl/calls/counter_calls.hpp"

#include <unistd.h>

#include <cinttypes>
#include <climits>
#include <cstdio>

#include "base/stats/counters.hpp"
#include "base/uncancellable.hpp"
#include "udapl/calls/patterns.hpp"
#include "udapl/csp.hpp"

namespace udapl {
namespace {

struct Reading {
  const char* name = nullptr;  // Null for a counter that we do not keep.
  uint64_t value = 0;
};

/// Which of an object's counters a call is about.
struct Selection {
  bool has(int index) const noexcept { return index >= 0 && (wanted == all || wanted == index); }

  int wanted;
  int all;
  bool resets;
};

using Readings = std::array<Reading, DCNT_IA_ALL_COUNTERS>;

// A reset only moves the program's zero, so that datstat's figures stay whole.
template <class Record>
void read(const Record& record, std::vector<uint64_t>& zeros, Selection selection, Readings& into) {
  if (selection.resets) zeros.resize(selection.all);
  for (const auto& counter : counters_of(record)) {
    if (!selection.has(counter.index)) continue;
    const uint64_t total = counter.read(record);
    const uint64_t zero = zeros.empty() ? 0 : zeros[counter.index];
    into[counter.index] = {counter.index_name, total - zero};
    if (selection.resets) zeros[counter.index] = total;
  }
}

/// Calls `use(index, reading)` for each that is wanted, with no lock held.
template <class Use>
DAT_RETURN for_each_reading(DAT_HANDLE handle, int wanted, bool resets, Use use) noexcept {
  Readings readings;
  Selection selection{.wanted = wanted, .resets = resets};
  const auto take = [&](int all, const auto& record, std::vector<uint64_t>& zeros) -> DAT_RETURN {
    if (wanted < 0 || wanted > all) return bad_argument(2);
    selection.all = all;
    read(record, zeros, selection, readings);
    return DAT_SUCCESS;
  };
  DAT_RETURN result = bad_handle(DAT_INVALID_HANDLE1);
  if (Ep::from(handle)) {
    result = with<Ep>(
        handle, [&](Ep& ep) { return take(DCNT_EP_ALL_COUNTERS, ep.record(), ep.counter_zeros); });
  } else if (Evd::from(handle)) {
    result = with<Evd>(handle, [&](Evd& evd) {
      return take(DCNT_EVD_ALL_COUNTERS, evd.record(), evd.counter_zeros);
    });
  } else if (Ia::from(handle)) {
    result = with<Ia>(handle, [&](Ia& ia) {
      return take(DCNT_IA_ALL_COUNTERS, ia.sheet().totals(), ia.counter_zeros);
    });
  }
  for (int index = 0; result == DAT_SUCCESS && index < selection.all; ++index) {
    if (selection.has(index)) use(index, readings[index]);
  }
  return result;
}

}  // namespace

DAT_RETURN query_counters(DAT_HANDLE handle, va_list arguments) noexcept {
  const int wanted = va_arg(arguments, int);
  auto* values = va_arg(arguments, DAT_UINT64*);
  const bool resets = va_arg(arguments, int) != 0;
  if (!values) return bad_argument(3);
  return for_each_reading(handle, wanted, resets,
                          [&](int index, Reading reading) { values[index] = reading.value; });
}

DAT_RETURN print_counters(DAT_HANDLE handle, va_list arguments) noexcept {
  const int wanted = va_arg(arguments, int);
  const bool resets = va_arg(arguments, int) != 0;
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, HOST_NAME_MAX);
  const base::Uncancellable uncancellable;
  return for_each_reading(handle, wanted, resets, [&](int /*index*/, Reading reading) {
    if (!reading.name) return;
    std::printf("%s:%d: %s = %" PRIu64 "\n", host, getpid(), reading.name, reading.value);
  });
}

// The connection counters always run. The other kinds are those of an InfiniBand port.
DAT_RETURN switch_counters(DAT_HANDLE handle, va_list arguments) noexcept {
  const int kind = va_arg(arguments, int);
  if (!Ia::from(handle)) return bad_handle(Ia::kInvalid);
  if (kind == DCNT_IA_LNK || kind == DCNT_IA_DIAG) return error(DAT_MODEL_NOT_SUPPORTED);
  return kind == DCNT_IA_CM ? DAT_SUCCESS : bad_argument(2);
}

DAT_RETURN query_named_counter(DAT_HANDLE handle, va_list arguments) noexcept {
  const char* name = va_arg(arguments, const char*);
  auto* value = va_arg(arguments, DAT_UINT64*);
  if (!name || !value) return bad_argument(name ? 3 : 2);
  const auto find = [&](const auto& record) -> DAT_RETURN {
    for (const auto& counter : counters_of(record)) {
      if (std::string_view(counter.name) != name) continue;
      *value = counter.read(record);
      return DAT_SUCCESS;
    }
    return bad_argument(2);
  };
  const auto in_record = [&](const auto& object) { return find(object.record()); };
  switch (kind_of(handle)) {
    case DAT_HANDLE_TYPE_EP: return with<Ep>(handle, in_record);
    case DAT_HANDLE_TYPE_SRQ: return with<Srq>(handle, in_record);
    case DAT_HANDLE_TYPE_EVD: return with<Evd>(handle, in_record);
    case DAT_HANDLE_TYPE_PSP: return with<Psp>(handle, in_record);
    case DAT_HANDLE_TYPE_RSP: return with<Rsp>(handle, in_record);
    case DAT_HANDLE_TYPE_CSP: return with<Csp>(handle, in_record);
    case DAT_HANDLE_TYPE_IA:
      return with<Ia>(handle, [&](Ia& ia) { return find(ia.sheet().totals()); });
    default: return bad_handle(DAT_INVALID_HANDLE1);
  }
}

}  // namespace udapl
