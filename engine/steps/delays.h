#pragma once

#include <span>
#include <vector>

#include "engine/steps/parts.h"

namespace rdmascope::steps {

/// One step in which a port or a rail was behind.
struct Lapse {
  std::size_t step = 0;
  Lag lag = Lag::late;
  float delay = 0;  ///< Nanoseconds.
  bool stands_out = false;
  bool carried_over = false;  ///< It was about as far behind when the step before ended.
  float peak = 0;
  float peers_peak = 0;
};

/// How a port, or a rail, did in all the steps in which it was compared.
struct Record {
  std::vector<PortId> ports;
  std::size_t owner = 0;  ///< The ports of one host have the same owner, since they lapse together.
  std::size_t steps = 0;
  double start_lag_sum = 0;
  std::vector<Lapse> lapses;  ///< Those that stood out.
};

[[nodiscard]] inline ClockCheck check_clocks(Lag lag, Nanos delay_ns, std::optional<Nanos> clock_error_ns) {
  if (lag == Lag::slow) return ClockCheck::beyond;
  return !clock_error_ns ? ClockCheck::unknown : delay_ns > *clock_error_ns ? ClockCheck::beyond : ClockCheck::within;
}

/// The ports and rails that lapse too often for chance, the costliest first. Those that lapse together are one delay.
[[nodiscard]] std::vector<Delay> find_delays(const Job& job, std::span<const Record> ports,
                                             std::span<const Record> rails, std::optional<Nanos> clock_error_ns);

}  // namespace rdmascope::steps
