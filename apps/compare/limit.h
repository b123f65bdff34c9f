#pragma once

#include <string>
#include <string_view>

#include "apps/compare/comparison.h"

namespace rdmascope::compare {

/// One --fail-if: a metric, a comparison and a threshold.
class Limit {
 public:
  enum class Outcome : std::uint8_t { passed, failed, unmeasured };

  /// "step_time>+5%", "step_time>+2ms", "busy_rate<90G". Throws a UsageError.
  explicit Limit(std::string_view text);

  [[nodiscard]] Outcome check(const Comparison& comparison) const;
  [[nodiscard]] const std::string& text() const noexcept { return text_; }
  [[nodiscard]] Metric metric() const noexcept { return metric_; }

 private:
  /// What the threshold is held against: the later value, or its difference from the earlier one.
  enum class Against : std::uint8_t { level, difference, relative };

  std::string text_;
  Metric metric_{};
  std::string comparison_;
  Against against_ = Against::level;
  double threshold_ = 0;
};

}  // namespace rdmascope::compare
