#pragma once

#include <cstdint>

#include "engine/base/nanos.h"

namespace rdmascope::pmd::sim {

inline constexpr unsigned kNics = 2;
inline constexpr std::uint64_t kLineRateBps = 100'000'000'000;

/// What one port has counted since the simulation began. No field ever falls.
struct Totals {
  std::uint64_t rx_bytes = 0;
  std::uint64_t tx_bytes = 0;
  std::uint64_t rx_packets = 0;
  std::uint64_t tx_packets = 0;
  std::uint64_t ecn_marked = 0;
  std::uint64_t cnp_sent = 0;
  std::uint64_t cnp_handled = 0;
  std::uint64_t pauses_sent = 0;
  std::uint64_t pauses_received = 0;
};

/// A steady flow from NIC 1 to NIC 0, and a short incast on NIC 0 ten times a second, which throttles NIC 1.
[[nodiscard]] Totals totals_at(unsigned nic, Nanos elapsed) noexcept;

}  // namespace rdmascope::pmd::sim
