// What the processes of a chaos run share, beside the library under test.
#pragma once

#include <array>
#include <atomic>

#include "test/support/ep.hpp"

namespace test::chaos {

constexpr unsigned kSeats = 4;
constexpr unsigned kCrews = 2;  ///< Threads in a member.

/// Where one member process after another lives.
struct Seat {
  std::atomic<std::uint64_t> member;  ///< 0 once it is to leave or to die.
  std::atomic<bool> may_stay;
  std::atomic<std::uint64_t> steps;
  std::array<std::atomic<DAT_CONN_QUAL>, kCrews> qualifiers;
  std::array<std::atomic<std::uint32_t>, kCrews> answered;  ///< The latest roll call.
};

struct Board {
  bool is_present(std::uint64_t member) const { return seats[member % kSeats].member == member; }
  /// Whether either end of a connection has given it a reason to end.
  std::atomic<bool>& doomed(std::uint64_t serial) { return dooms[serial % dooms.size()]; }

  std::array<Seat, kSeats> seats;
  /// While not 0, nobody starts anything new, so all that was started must come to its end.
  std::atomic<std::uint32_t> roll_call;

  std::atomic<std::uint64_t> serials;
  std::atomic<std::uint64_t> connections;
  std::atomic<std::uint64_t> completions;
  std::atomic<std::uint64_t> bytes_checked;
  std::array<std::atomic<bool>, 1 << 20> dooms;
};

}  // namespace test::chaos
