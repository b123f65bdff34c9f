#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/base/nanos.h"

namespace rdmascope::poll {

/// Turns clock ticks into time, without a system call. "Steady" time never runs backwards; it is what pacing and the
/// wrap arithmetic use.
struct Timebase {
  static constexpr int kFractionBits = 32;
  static constexpr int kSlewShift = 11;  ///< 488 parts in a million, about what NTP allows itself.

  std::uint64_t ticks = 0;  ///< At `steady`.
  Nanos steady = 0;
  std::int64_t ns_per_tick = std::int64_t{1} << kFractionBits;
  Nanos to_monotonic = 0;  ///< Nonzero once the ticks have run on without CLOCK_MONOTONIC, as over a suspend.
  Nanos to_unix = 0;
  Nanos ahead = 0;  ///< How much of `to_unix` is still to be slewed away, since the host's clock was stepped back.

  [[nodiscard]] Nanos steady_at(std::uint64_t now) const noexcept {
    __extension__ using Product = __int128;
    const auto elapsed = std::max<std::int64_t>(static_cast<std::int64_t>(now - ticks), 0);
    return steady + static_cast<Nanos>(Product{elapsed} * ns_per_tick >> kFractionBits);
  }
  [[nodiscard]] Nanos slewed_at(Nanos time) const noexcept {
    return std::min(ahead, std::max<Nanos>(time - steady, 0) >> kSlewShift);
  }
  [[nodiscard]] Nanos unix_at(Nanos time) const noexcept { return time + to_unix - slewed_at(time); }
};

/// The tick counter and the kernel's two clocks at one moment.
struct Observation {
  std::uint64_t ticks = 0;
  Nanos monotonic = 0;
  Nanos unix_time = 0;
};

/// Keeps a Timebase on the kernel's clock. A nominal TSC frequency can be 0.2% off, which is three minutes a day, and
/// NTP changes the true one all the time. Each update starts where the last one had got to, so time never jumps back.
class Discipline {
 public:
  /// Two observations some milliseconds apart.
  Discipline(const Observation& first, const Observation& second);

  const Timebase& update(const Observation& now);
  [[nodiscard]] const Timebase& timebase() const noexcept { return timebase_; }

 private:
  Observation last_;
  double ns_per_tick_;
  Timebase timebase_;
};

}  // namespace rdmascope::poll
