#pragma once

#include <span>
#include <vector>

#include "engine/model/counter.h"
#include "pmd/bar/family.h"
#include "pmd/bar/reader.h"

namespace rdmascope::pmd::bar {

/// One function's counters, and where each one is.
class RegisterMap {
 public:
  /// Adds copy `index` of `row`. The result is good until the next call.
  Counter& add(const Family& family, const Block& block, const Register& row, std::uint32_t index);

  [[nodiscard]] const std::vector<Counter>& counters() const noexcept { return counters_; }
  /// By name. Throws an Error for a counter that was not added.
  [[nodiscard]] std::vector<Location> locate(std::span<const Counter> chosen) const;

 private:
  std::vector<Counter> counters_;
  std::vector<Location> locations_;
};

}  // namespace rdmascope::pmd::bar
