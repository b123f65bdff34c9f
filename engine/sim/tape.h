#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/sim/scenario.h"
#include "engine/sim/tally.h"

namespace rdmascope::sim {

/// A run that is worked out once and then loops for ever, for live use. It never changes, so any thread may read any
/// port at any time, and a read costs the same however long ago the last one was.
class Tape {
 public:
  using Totals = std::array<std::uint64_t, kQuantities>;

  /// One loop lasts the settings' duration: a few seconds at most, since a loop's counts are kept in 32 bits.
  explicit Tape(const Settings& settings);

  /// Follows one observed host. Totals never fall as time passes.
  class Head {
   public:
    Head(const Tape& tape, std::size_t port) : tape_(tape), port_(port) {}
    [[nodiscard]] Totals at(Nanos elapsed) noexcept;

   private:
    const Tape& tape_;
    std::size_t port_;
    std::size_t knot_ = 0;  ///< Where the last read fell, and the next one most likely will.
  };

 private:
  using Counts = std::array<std::uint32_t, kQuantities>;

  std::vector<Nanos> times_;                 ///< Of the knots, between which every count grows evenly.
  std::vector<std::vector<Counts>> counts_;  ///< By port and knot.
};

}  // namespace rdmascope::sim
