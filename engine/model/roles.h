#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/frame.h"

namespace rdmascope {

/// One role of a stream, and the counters whose sum it is.
struct RoleSum {
  std::string role;
  Unit unit = Unit::unknown;
  Scale scale;  ///< Summands share one scale.
  bool gauge = false;
  bool partial = false;  ///< Some summands are not in the stream, so the sum is a lower bound.
  std::vector<std::uint32_t> counters;
};

enum class PartialRoles : bool { omit, include };

/// Every role among `counters`, each from its lowest rank. The choice is fixed for a schema: changing to a stand-in
/// when a read fails would make the total jump.
[[nodiscard]] std::vector<RoleSum> role_sums(std::span<const Counter> counters,
                                             PartialRoles partial = PartialRoles::omit);

/// Wide enough that no sum of scaled totals overflows.
__extension__ using Wide = unsigned __int128;

struct RoleValue {
  Wide total = 0;   ///< In the hardware's unit.
  Flags flags = 0;  ///< Those of all its counters.
};

[[nodiscard]] inline RoleValue role_value(const RoleSum& sum, const std::uint64_t* values,
                                          const Flags* flags) noexcept {
  RoleValue result;
  for (const std::uint32_t index : sum.counters) {
    result.total += values[index];
    result.flags |= flags[index];
  }
  return result;
}

/// `total` times `scale` as an exact decimal: "4000", "0.000125".
[[nodiscard]] std::string scaled_decimal(Wide total, Scale scale);

/// The counters of `all` for which `keep` is true. Those that lose a fellow summand get kPartialRank.
[[nodiscard]] std::vector<Counter> subset(std::span<const Counter> all, const std::vector<bool>& keep);

}  // namespace rdmascope
