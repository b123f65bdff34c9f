#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "engine/analysis/report.h"

/// Figures by which ports, and whole recordings, are compared.
namespace rdmascope::analysis {

enum class Metric : std::uint8_t {
  step_time,     ///< Seconds; the median. Only a job has it.
  step_period,   ///< Likewise.
  start_lag,     ///< Seconds by which a port starts a step after its peers. Of several ports, the latest.
  busy_rate,     ///< Bits a second, at which the average byte was sent; or received, if that is far more.
  cnp_per_gb,    ///< CNPs sent and handled, for each gigabyte received and sent.
  marks_per_gb,  ///< ECN marks for each gigabyte received.
  pause_time,    ///< The share of the time paused, plus that spent pausing the switch.
  errors,        ///< A count: link errors, drops and retries.
};
inline constexpr std::size_t kMetricCount = 8;

/// Of some of a report's ports, taken together. Empty if none of them has the counters.
[[nodiscard]] std::optional<double> measure(Metric metric, const Report& report, std::span<const PortSummary> ports);

[[nodiscard]] inline std::optional<double> measure(Metric metric, const Report& report, const PortSummary& port) {
  return measure(metric, report, std::span(&port, 1));
}

/// The time for which errors were counted on those ports, added up, in seconds.
[[nodiscard]] double error_seconds(std::span<const PortSummary> ports);

}  // namespace rdmascope::analysis
