#include "apps/compare/limit.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::compare {
namespace {

const MetricDef& metric_named(std::string_view typed) {
  std::string name = lower_case(trim(typed));
  std::ranges::replace(name, '-', '_');
  const auto* const found = std::ranges::find(kMetrics, name, &MetricDef::name);
  if (found != kMetrics.end()) return *found;
  std::vector<std::string> names;
  for (const MetricDef& def : kMetrics) names.emplace_back(def.name);
  throw UsageError(fmt::format("'{}' is no metric; they are {}", trim(typed), join(names)));
}

/// "250", "1.5k", "2M".
double parse_count(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view suffix = trim(text.substr(static_cast<std::size_t>(end - text.data())));
  const double factor = suffix.empty() ? 1 : suffix == "k" || suffix == "K" ? 1e3 : suffix == "M" ? 1e6 : 0;
  if (error == std::errc{} && std::isfinite(number) && number >= 0 && factor > 0) return number * factor;
  throw UsageError(fmt::format("'{}' is not a count; give a number such as 250 or 1.5k", text));
}

double parse_quantity(Quantity quantity, std::string_view text) {
  if (text == "0") return 0;
  if (quantity == Quantity::seconds) return to_seconds(parse_duration(text));
  if (quantity == Quantity::bit_rate) return static_cast<double>(parse_bit_rate(text));
  return quantity == Quantity::share ? parse_percentage(text) : parse_count(text);
}

}  // namespace

Limit::Limit(std::string_view text) : text_(trim(text)) {
  const std::size_t at = text.find_first_of("<>");
  if (at == std::string_view::npos) {
    throw UsageError(fmt::format("'{}' has no < or >; write it as in 'step_time>+5%', with the quotes", text));
  }
  const MetricDef& def = metric_named(text.substr(0, at));
  metric_ = def.metric;
  comparison_ = text.substr(at, text.substr(at + 1).starts_with('=') ? 2 : 1);
  std::string_view value = trim(text.substr(at + comparison_.size()));
  const double sign = value.starts_with('-') ? -1 : 1;
  const bool of_change = value.starts_with('-') || value.starts_with('+');
  if (of_change) value = trim(value.substr(1));
  const bool percentage = value.ends_with('%');
  if (percentage && !of_change && def.quantity != Quantity::share) {
    throw UsageError(fmt::format("'{}' does not say which way; write {}>+{} for a rise, or {}<-{} for a fall", text_,
                                 def.name, value, def.name, value));
  }
  against_ = !of_change ? Against::level : percentage ? Against::relative : Against::difference;
  threshold_ = sign * (percentage ? parse_percentage(value) : parse_quantity(def.quantity, value));
}

Limit::Outcome Limit::check(const Comparison& comparison) const {
  const Change& change = comparison.overall[index_of(metric_)];
  if (!change.after || (against_ != Against::level && !change.before)) return Outcome::unmeasured;
  const double value = against_ == Against::level      ? *change.after
                       : against_ == Against::relative ? change.relative()
                                                       : change.difference();
  const bool beyond = comparison_[0] == '>' ? value > threshold_ : value < threshold_;
  return beyond || (comparison_.ends_with('=') && value == threshold_) ? Outcome::failed : Outcome::passed;
}

}  // namespace rdmascope::compare
