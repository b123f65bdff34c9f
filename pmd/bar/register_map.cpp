#include "pmd/bar/register_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/catalog.h"

namespace rdmascope::pmd::bar {

Counter& RegisterMap::add(const Family& family, const Block& block, const Register& row, std::uint32_t index) {
  Counter counter = catalog::describe(block.catalog, row.name());
  counter.bits = row.bits;
  counter.behaviour = family.access == Access::draining ? Behaviour::clears_on_read : Behaviour::wraps;
  counter.refresh_ns = 0;
  locations_.push_back({.offset = row.offset + index * row.stride, .bits = row.bits});
  return counters_.emplace_back(std::move(counter));
}

std::vector<Location> RegisterMap::locate(std::span<const Counter> chosen) const {
  std::vector<Location> locations;
  for (const Counter& counter : chosen) {
    const auto found = std::ranges::find(counters_, counter.name, &Counter::name);
    if (found == counters_.end()) throw Error(fmt::format("this BAR has no counter '{}'", counter.name));
    locations.push_back(locations_[found - counters_.begin()]);
  }
  return locations;
}

}  // namespace rdmascope::pmd::bar
