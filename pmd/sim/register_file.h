#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/driver.h"
#include "pmd/bar/mapping.h"
#include "pmd/sim/traffic.h"

namespace rdmascope::pmd::sim {

/// Ordinary memory laid out as an E830's BAR: the simulation stores its totals there, and the BAR driver loads them.
class RegisterFile {
 public:
  [[nodiscard]] static const std::vector<Counter>& counters();

  /// Each narrow register starts so close to its end that it wraps when the totals pass `wrap_at`.
  explicit RegisterFile(const Totals& wrap_at);

  void store(const Totals& totals) noexcept;
  [[nodiscard]] std::unique_ptr<Driver> open_reader(std::span<const Counter> chosen) const;

 private:
  struct Cell {
    std::byte* address;
    std::uint64_t start;
    std::uint64_t mask;
    std::uint64_t (*value)(const Totals&);
  };

  std::shared_ptr<bar::Mapping> memory_;
  std::vector<Cell> cells_;  ///< The registers that ever move.
};

}  // namespace rdmascope::pmd::sim
