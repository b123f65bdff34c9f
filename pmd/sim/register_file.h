#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/model/driver.h"
#include "engine/sim/nic.h"
#include "engine/sim/tape.h"
#include "pmd/bar/mapping.h"
#include "pmd/bar/register_map.h"

namespace rdmascope::pmd::sim {

using rdmascope::sim::Tape;

/// A simulated NIC's registers, and what each one counts. A RoCE NIC has an E830's. What the model counts and an E830
/// cannot, such as time paused, goes into spare addresses under the name that the kernel gives it on other NICs.
class RegisterLayout {
 public:
  explicit RegisterLayout(rdmascope::sim::Nic nic);

  [[nodiscard]] const std::vector<Counter>& counters() const noexcept { return map_.counters(); }

 private:
  friend class RegisterFile;

  bar::RegisterMap map_;
  std::vector<rdmascope::sim::NicCounter> moving_;  ///< The rest stay at zero.
};

/// Ordinary memory laid out as a BAR: the simulation stores its totals there, and the BAR driver loads them.
class RegisterFile {
 public:
  /// Each narrow register starts so close to its end that it wraps when the totals pass `wrap_at`.
  RegisterFile(const RegisterLayout& layout, const Tape::Totals& wrap_at);

  void store(const Tape::Totals& totals) noexcept;
  [[nodiscard]] std::unique_ptr<Driver> open_reader(std::span<const Counter> chosen) const;

 private:
  struct Cell {
    std::byte* address;
    std::uint64_t start;
    std::uint64_t mask;
    std::uint32_t multiple;
    rdmascope::sim::Quantity quantity;
  };

  const bar::RegisterMap& map_;
  std::shared_ptr<bar::Mapping> memory_;
  std::vector<Cell> cells_;
};

}  // namespace rdmascope::pmd::sim
