#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "apps/compare/metric_table.h"

/// Sets two recordings side by side.
namespace rdmascope::compare {

using analysis::Finding;
using analysis::PortId;
using analysis::Report;

/// One metric on both sides. What was not measured is empty.
struct Change {
  enum class Verdict : std::uint8_t { unmeasured, within_spread, slight, better, worse };

  Metric metric{};
  std::optional<double> before;
  std::optional<double> after;
  /// What `before` would be, had it been counted for as long as `after`. It differs only for a count.
  double baseline = 0;
  /// From the 10th to the 90th percentile of the steps, on the side where that is wider. Empty with too few steps.
  std::optional<double> spread;
  Verdict verdict = Verdict::unmeasured;

  [[nodiscard]] bool measured() const noexcept { return before && after; }
  /// These need measured().
  [[nodiscard]] double difference() const noexcept { return after.value_or(0) - baseline; }
  /// 0.05 for 5% more. Infinite for a rise from 0.
  [[nodiscard]] double relative() const noexcept { return difference() == 0 ? 0 : difference() / baseline; }
  [[nodiscard]] bool notable() const noexcept { return verdict >= Verdict::better; }
};
using Changes = std::array<Change, analysis::kMetricCount>;

/// A port that is on both sides.
struct PortPair {
  PortId before = 0;
  PortId after = 0;
  Changes changes;
};

/// Either may be null, but not both.
struct FindingPair {
  const Finding* before = nullptr;
  const Finding* after = nullptr;
};

struct SettingChange {
  std::string key;
  std::string before;
  std::string after;
  std::vector<PortId> ports;  ///< Of the later recording.
};

/// It points into the two reports.
struct Comparison {
  const Report& before;
  const Report& after;
  Changes overall;
  std::vector<PortPair> ports;
  std::vector<FindingPair> findings;  ///< Those of `after` in their order, and then those that are gone.
  std::vector<SettingChange> settings;
  std::size_t ports_with_settings = 0;  ///< Those whose settings could be compared.

  /// The ports whose `metric` changed notably, the largest difference first.
  [[nodiscard]] std::vector<const PortPair*> changed_most(Metric metric) const;
};

[[nodiscard]] Comparison side_by_side(const Report& before, const Report& after);

/// Each step's time or period, in seconds.
[[nodiscard]] std::vector<double> step_values(const Report& report, Metric metric);

}  // namespace rdmascope::compare
