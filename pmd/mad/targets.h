#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>

namespace rdmascope::pmd::mad {

struct Target {
  std::uint16_t lid = 0;
  std::uint8_t port = 0;

  auto operator<=>(const Target&) const = default;
};

inline constexpr std::size_t kMostTargets = 2048;

/// Whether `lid` is one of the 2^`lmc` that a port answers to.
[[nodiscard]] constexpr bool in_lid_range(std::uint16_t lid, std::uint16_t base, std::uint8_t lmc) {
  return lid >> lmc == base >> lmc;
}

/// The ports that the values of --lid name: "3:1", "0x1a:1-36", "3:1,4-6", "3:1,7:1". Throws a UsageError.
[[nodiscard]] std::set<Target> parse_targets(std::span<const std::string> values);

}  // namespace rdmascope::pmd::mad
