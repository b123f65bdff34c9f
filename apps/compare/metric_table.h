#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "engine/analysis/metrics.h"

namespace rdmascope::compare {

using analysis::Metric;

enum class Quantity : std::uint8_t { seconds, bit_rate, per_gigabyte, share, count };
enum class Better : std::uint8_t { lower, higher };
enum class Scope : std::uint8_t { job, ports };

struct MetricDef {
  Metric metric;
  std::string_view name;  ///< In JSON and --fail-if.
  std::string_view title;
  Quantity quantity;
  Better better;
  Scope scope;
  /// A change is worth a look if it is at least this share of the larger value, and at least `least_difference`.
  double least_share;
  double least_difference;
};

inline constexpr auto kMetrics = [] {
  using enum Metric;
  using enum Quantity;
  using enum Better;
  using enum Scope;
  return std::to_array<MetricDef>({
      {step_time, "step_time", "Step time", seconds, lower, job, 0.01, 0},
      {step_period, "step_period", "Step period", seconds, lower, job, 0.01, 0},
      {start_lag, "start_lag", "Late start", seconds, lower, ports, 0.5, 0},
      {busy_rate, "busy_rate", "Rate while busy", bit_rate, higher, ports, 0.05, 1e8},
      {cnp_per_gb, "cnp_per_gb", "CNPs per GB", per_gigabyte, lower, ports, 0.25, 100},
      {marks_per_gb, "marks_per_gb", "Marks per GB", per_gigabyte, lower, ports, 0.25, 250},
      {pause_time, "pause_time", "Pause time", share, lower, ports, 0.25, 0.001},
      {errors, "errors", "Errors", count, lower, ports, 0.25, 1},
  });
}();

[[nodiscard]] constexpr std::size_t index_of(Metric metric) { return static_cast<std::size_t>(metric); }
[[nodiscard]] constexpr const MetricDef& definition(Metric metric) { return kMetrics[index_of(metric)]; }

static_assert(kMetrics.size() == analysis::kMetricCount && std::ranges::is_sorted(kMetrics, {}, &MetricDef::metric));

}  // namespace rdmascope::compare
