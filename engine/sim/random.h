#pragma once

#include <cstdint>

#include "engine/base/nanos.h"

namespace rdmascope::sim {

/// SplitMix64. The standard library's distributions differ between versions, and a seed must mean one run everywhere.
class Random {
 public:
  /// Each use of a seed draws its own numbers, so that sampling differently leaves the fabric's history as it was.
  enum class Use : std::uint8_t { variety = 1, workload, fabric, sampling };

  Random(std::uint64_t seed, Use use) : state_(seed) { state_ = next() + (static_cast<std::uint64_t>(use) << 56); }

  std::uint64_t next() noexcept {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  /// From 0 up to, but not including, 1.
  double fraction() noexcept { return static_cast<double>(next() >> 11) * 0x1p-53; }
  double between(double least, double most) noexcept { return least + (most - least) * fraction(); }
  Nanos time_between(Nanos least, Nanos most) noexcept {
    return least + static_cast<Nanos>(static_cast<double>(most - least) * fraction());
  }
  std::uint64_t below(std::uint64_t limit) noexcept { return next() % limit; }

 private:
  std::uint64_t state_;
};

}  // namespace rdmascope::sim
