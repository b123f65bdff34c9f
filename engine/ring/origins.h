#pragma once

#include <cstdint>

namespace rdmascope::ring {

/// A total less its origin, modulo 2^64, is what the counter has counted since its last reset. So an origin is "below
/// zero" if a device returned with a count above the total. True if it is truly above `total`: the reset came after
/// that frame.
[[nodiscard]] constexpr bool origin_is_ahead(std::uint64_t origin, std::uint64_t total) noexcept {
  return origin > total && origin - total <= INT64_MAX;
}

}  // namespace rdmascope::ring
