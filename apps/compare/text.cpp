#include <fmt/core.h>

#include <algorithm>

#include "apps/compare/output.h"
#include "apps/compare/words.h"
#include "apps/explain/explain.h"
#include "apps/explain/health_text.h"
#include "apps/explain/layout.h"

namespace rdmascope::compare {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr std::size_t kMostPortsOfMetric = 3;
constexpr std::size_t kMostItemsListed = 8;

/// A list under a title; nothing if it is empty.
std::string list_text(std::string_view title, const std::vector<std::string>& items) {
  std::string text = items.empty() ? "" : fmt::format("\n{}\n", title);
  for (std::size_t i = 0; i < std::min(items.size(), kMostItemsListed); ++i)
    text += explain::paragraph("  - ", items[i]);
  if (items.size() <= kMostItemsListed) return text;
  return text + fmt::format("  ... and {} more; --json has them all.\n",
                            explain::with_commas(static_cast<double>(items.size() - kMostItemsListed)));
}

std::string overall_text(const Comparison& comparison) {
  Rows rows{{"METRIC", "BEFORE", "AFTER", "CHANGE", ""}};
  for (const Change& change : comparison.overall) {
    rows.push_back({std::string(definition(change.metric).name), format_value(change.metric, change.before),
                    format_value(change.metric, change.after), format_change(change), verdict_words(change)});
  }
  return explain::table("Overall", "lrrrl", rows);
}

std::string ports_text(const Comparison& comparison) {
  Rows rows{{"METRIC", "PORT", "BEFORE", "AFTER", "CHANGE", ""}};
  for (const MetricDef& def : kMetrics) {
    const std::vector<const PortPair*> changed = comparison.changed_most(def.metric);
    const std::size_t shown = std::min(changed.size(), kMostPortsOfMetric);
    for (std::size_t i = 0; i < shown; ++i) {
      const Change& change = changed[i]->changes[index_of(def.metric)];
      const bool more = i + 1 == shown && changed.size() > shown;
      rows.push_back(
          {std::string(i == 0 ? def.name : ""), explain::port_label(comparison.after.ports[changed[i]->after].info),
           format_value(def.metric, change.before), format_value(def.metric, change.after), format_change(change),
           more ? "and " + explain::plural(changed.size() - shown, "more port") : ""});
    }
  }
  return explain::table("Ports that changed most", "llrrrl", rows);
}

std::string findings_text(const Comparison& comparison) {
  std::vector<std::string> appeared;
  std::vector<std::string> gone;
  std::size_t lasting = 0;
  for (const FindingPair& pair : comparison.findings) {
    const std::string status = status_of(pair);
    lasting += status.empty() ? 1 : 0;
    if (status.empty()) continue;
    const Finding& finding = pair.after != nullptr ? *pair.after : *pair.before;
    const Report& report = pair.after != nullptr ? comparison.after : comparison.before;
    const bool both = pair.before != nullptr && pair.after != nullptr;
    (pair.after != nullptr ? appeared : gone)
        .push_back(fmt::format("{} on {}: {} ({}{})", to_string(finding.kind), subject_of(finding, report),
                               explain::describe(finding, report).headline, to_string(finding.severity),
                               both ? ", " + status : ""));
  }
  const std::string text =
      list_text("Findings that appeared or changed", appeared) + list_text("Findings that went", gone);
  if (!text.empty())
    return text + (lasting > 0 ? "  Both sides have " + explain::plural(lasting, "other finding") + ".\n" : "");
  return fmt::format("\nFindings\n  None appeared or went. Both sides have {}.\n",
                     lasting > 0 ? explain::plural(lasting, "finding") : "none");
}

std::string settings_text(const Comparison& comparison) {
  if (comparison.settings.empty())
    return "\nNIC settings\n" + explain::paragraph("  ", without_setting_changes(comparison));
  std::vector<std::string> items;
  for (const SettingChange& change : comparison.settings) {
    items.push_back(fmt::format("{} was {} and is {}, on {}.", explain::setting_name(change.key),
                                explain::setting_value(change.key, change.before),
                                explain::setting_value(change.key, change.after), ports_of(change, comparison)));
  }
  return list_text("NIC settings that differ", items);
}

}  // namespace

std::string to_text(const Result& result) {
  const Comparison& comparison = result.comparison;
  const bool simulated = comparison.before.simulated || comparison.after.simulated;
  std::string text = explain::paragraph("", (simulated ? "SIMULATED DATA. " : "") + headline_of(comparison) + ".");
  text += "\n" + explain::paragraph("Before  ", result.before_path + ": " + scope_of(comparison.before));
  text += explain::paragraph("After   ", result.after_path + ": " + scope_of(comparison.after));
  text += overall_text(comparison) + findings_text(comparison) + settings_text(comparison) + ports_text(comparison) +
          list_text("Notes", caveats_of(comparison));
  if (!result.limits.empty()) text += "\nLimits\n";
  for (const Limit& limit : result.limits) {
    text += explain::paragraph(limit.check(comparison) == Limit::Outcome::passed ? "  passed  " : "  FAILED  ",
                               limit_words(limit, comparison) + ".");
  }
  return text;
}

}  // namespace rdmascope::compare
