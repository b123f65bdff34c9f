#pragma once

#include <cstdint>
#include <string_view>

#include "engine/base/nanos.h"

namespace rdmascope {

/// What keeps a period longer than the one that was wanted. The numbers are stored in rings.
enum class PeriodLimit : std::uint8_t {
  none,
  firmware,  ///< The card's share of firmware time.
  leftover,  ///< What the card's fast streams leave of that share.
  rtnl,      ///< The host's share of the kernel's network lock.
  idle,      ///< The host has many idle devices, and this is one.
};

/// The period in force, which follows the measured cost of a read.
struct Pace {
  Nanos period_ns = 0;
  Nanos read_cost_ns = 0;
  PeriodLimit limit = PeriodLimit::none;
};

/// Such as "firmware budget"; empty for no limit.
[[nodiscard]] constexpr std::string_view to_string(PeriodLimit limit) {
  switch (limit) {
    case PeriodLimit::firmware:
      return "firmware budget";
    case PeriodLimit::leftover:
      return "spare firmware budget";
    case PeriodLimit::rtnl:
      return "RTNL budget";
    case PeriodLimit::idle:
      return "idle";
    default:
      return "";
  }
}

}  // namespace rdmascope
