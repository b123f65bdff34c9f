#pragma once

#include <optional>

#include "engine/analysis/report.h"

/// Judges a port's own hardware, from its settings and gauges.
namespace rdmascope::analysis {

/// Those of the last minute while the port is live, and all of them once its data has ended.
[[nodiscard]] rate::ReadingTally readings_of(const PortInfo& port);

/// A port that is down, and by its counters has never been up.
[[nodiscard]] bool is_uncabled(const PortInfo& port);

/// A bond that works, with some of its members down.
[[nodiscard]] bool lacks_members(const PortInfo& port);

enum class PcieState : std::uint8_t {
  unknown,
  full,
  slot_suffices,  ///< Below the card's width or speed, but all that the slot offers and enough for the line rate.
  slot_too_slow,
  degraded,  ///< Below what both ends can do, as far as that is known.
};
[[nodiscard]] PcieState pcie_state_of(const PortInfo& port);
/// The share of the readings in which PCIe stalled badly, in its worse direction.
[[nodiscard]] std::optional<double> pcie_stall_share(const PortInfo& port);

struct Temperature {
  rate::Gauge sensor{};
  double peak = 0;
  double limit = 0;
  bool limit_assumed = false;  ///< The sensor has none of its own.
};
[[nodiscard]] std::optional<Temperature> temperature_of(const PortInfo& port, rate::Gauge sensor);
/// Of the module and the chip, the one that is nearer to its limit.
[[nodiscard]] std::optional<Temperature> worst_temperature_of(const PortInfo& port);

// Each is empty if there is nothing to report.
[[nodiscard]] std::optional<Severity> judge_pcie(const PortInfo& port, const Parameters& parameters);
[[nodiscard]] std::optional<Severity> judge_temperature(const PortInfo& port);
[[nodiscard]] std::optional<Severity> judge_bit_errors(const PortInfo& port, const Parameters& parameters);

}  // namespace rdmascope::analysis
