// Checks a post's local triplets, and copies them into its queue entry.
#pragma once

#include <algorithm>

#include "provider/memory/key_table.hpp"
#include "udapl/result.hpp"

namespace udapl {

/// The second and third arguments of every post.
struct Iov {
  DAT_COUNT count;
  const DAT_LMR_TRIPLET* triplets;
};

/// False unless the triplet has 1 to `longest` bytes, breaks no rule, and cannot fault.
[[gnu::always_inline]] inline bool take_usual_segment(const DAT_LMR_TRIPLET& triplet,
                                                      uint32_t longest, const memory::Grants& keys,
                                                      const uint32_t& domain, memory::Access access,
                                                      tavor::Segment& segment) noexcept {
  const uint64_t length = triplet.segment_length;
  if (length - 1 >= longest) [[unlikely]]
    return false;
  const memory::Key key = triplet.lmr_context;
  const memory::Grant& grant = keys.slot(key);
  if (!grant.has_key(key) || grant.domain != domain || !(grant.plain_access & access)) [[unlikely]]
    return false;
  segment = {triplet.virtual_address, static_cast<uint32_t>(length), key};
  return grant.covers(segment.address, length);
}

/// Which rule a triplet breaks.
[[gnu::cold]] inline DAT_RETURN explain_refusal(const memory::Grant& grant, memory::Key key,
                                                uint32_t domain, memory::Access access) noexcept {
  const bool source = access == memory::kLocalRead;
  if (grant.has_key(key) && key != 0 && grant.domain != domain) {
    return error(DAT_PROTECTION_VIOLATION, source ? DAT_PROTECTION_READ : DAT_PROTECTION_WRITE);
  }
  if (!grant.has_key(key) || key == 0 || !(grant.access & access)) {
    return error(DAT_PRIVILEGES_VIOLATION, source ? DAT_PRIVILEGES_READ : DAT_PRIVILEGES_WRITE);
  }
  return bad_argument(3);
}

/// Adds a triplet to the entry's segments and its length to `total`. A segment is cut at the
/// longest message, which no destination can tell.
[[gnu::always_inline]] inline DAT_RETURN take_segment(const DAT_LMR_TRIPLET& triplet,
                                                      const memory::Grants& keys, uint32_t domain,
                                                      memory::Access access, tavor::Entry& entry,
                                                      uint8_t& taken, uint64_t& total) noexcept {
  const uint64_t address = triplet.virtual_address;
  const uint64_t length = triplet.segment_length;
  const memory::Key key = triplet.lmr_context;
  if (length == 0) [[unlikely]]
    return DAT_SUCCESS;  // The rest of it may be garbage.
  const memory::Grant& grant = keys.slot(key);
  if (!grant.has_key(key) || grant.domain != domain || !(grant.access & access) ||
      !grant.covers(address, length)) [[unlikely]] {
    return explain_refusal(grant, key, domain, access);
  }
  entry.segment_array()[taken++] = {
      address, static_cast<uint32_t>(std::min<uint64_t>(length, tavor::kMaxLength)), key};
  entry.flags |= grant.access & memory::kMayFault;
  total += length;
  return DAT_SUCCESS;
}

/// Gives the triplets' whole length in `total`, and adds to the entry's flags.
[[gnu::always_inline]] inline DAT_RETURN take_segments(Iov iov, uint32_t max_count,
                                                       const memory::Grants& keys, uint32_t domain,
                                                       memory::Access access, tavor::Entry& entry,
                                                       uint64_t& total) noexcept {
  if (static_cast<uint32_t>(iov.count) > max_count) [[unlikely]]
    return bad_argument(2);
  uint8_t taken = 0;
  total = 0;
  DAT_RETURN result = DAT_SUCCESS;
  if (iov.count == 1 && iov.triplets) [[likely]] {  // Spares the usual post a loop's registers.
    result = take_segment(*iov.triplets, keys, domain, access, entry, taken, total);
  } else {
    if (!iov.triplets && iov.count > 0) return bad_argument(3);
    for (DAT_COUNT i = 0; i < iov.count && result == DAT_SUCCESS; ++i) {
      result = take_segment(iov.triplets[i], keys, domain, access, entry, taken, total);
    }
  }
  entry.segment_count = taken;
  return result;
}

}  // namespace udapl
