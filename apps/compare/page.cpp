#include <algorithm>

#include "apps/compare/output.h"
#include "apps/compare/words.h"
#include "apps/explain/explain.h"
#include "apps/explain/health_text.h"
#include "apps/report/html.h"
#include "apps/report/page_template.h"
#include "engine/json/json.h"

/// What page/compare.js draws. This is no public format.
namespace rdmascope::compare {
namespace {

using namespace json;

constexpr std::size_t kMostCards = 500;

Json figure_data(const Change& change) {
  const MetricDef& def = definition(change.metric);
  return {{"name", def.name},
          {"title", def.title},
          {"ofPorts", def.scope == Scope::ports},
          {"before", format_value(def.metric, change.before)},
          {"after", format_value(def.metric, change.after)},
          {"change", format_change(change)},
          {"verdict", to_string(change.verdict)},
          {"words", verdict_words(change)}};
}

Json side_data(const Report& report, const std::string& path) {
  return {{"path", path},
          {"scope", scope_of(report)},
          {"steps", array(step_values(report, Metric::step_time))},
          {"median", to_seconds(report.job.step_time_ns)}};
}

/// For each metric: the value before, that after, the difference, their words, and the verdict.
Json pair_data(const PortPair& pair, const Report& after, const Finding* appeared) {
  const auto cells = [](const Change& change) {
    if (!change.measured()) return Json();
    return Json::array({change.before, change.after, change.difference(), format_value(change.metric, change.before),
                        format_value(change.metric, change.after), format_change(change), to_string(change.verdict)});
  };
  const rate::PortInfo& port = after.ports[pair.after].info;
  return {{"host", port.host},
          {"label", explain::port_label(port)},
          {"rail", after.job.ports.at(port.id).rail},
          {"mark", appeared != nullptr ? Json(to_string(appeared->kind)) : Json()},
          {"changes", array(pair.changes, cells)}};
}

Json pairs_data(const Comparison& comparison) {
  std::vector<const Finding*> appeared(comparison.after.ports.size());
  for (const auto& [before, after] : comparison.findings) {
    if (before != nullptr || after->severity == analysis::Severity::info || after->kind == analysis::Cause::background)
      continue;
    for (const PortId id : after->ports) appeared[id] = appeared[id] != nullptr ? appeared[id] : after;
  }
  return array(comparison.ports,
               [&](const PortPair& one) { return pair_data(one, comparison.after, appeared[one.after]); });
}

Json card_data(const FindingPair& pair, const Comparison& comparison) {
  const Finding& finding = pair.after != nullptr ? *pair.after : *pair.before;
  const Report& report = pair.after != nullptr ? comparison.after : comparison.before;
  const explain::Explanation words = explain::describe(finding, report);
  return {{"status", status_of(pair)},
          {"kind", to_string(finding.kind)},
          {"severity", to_string(finding.severity)},
          {"subject", subject_of(finding, report)},
          {"headline", words.headline},
          {"evidence", array(words.evidence)},
          {"advice", words.advice}};
}

}  // namespace

std::string to_html(const Result& result) {
  const Comparison& comparison = result.comparison;
  std::vector<FindingPair> changed = comparison.findings;
  const std::size_t lasting = std::erase_if(changed, [](const FindingPair& pair) { return status_of(pair).empty(); });
  const auto cards = std::span(changed).first(std::min(changed.size(), kMostCards));
  const auto setting = [&](const SettingChange& one) -> Json {
    return {{"name", explain::setting_name(one.key)},
            {"before", explain::setting_value(one.key, one.before)},
            {"after", explain::setting_value(one.key, one.after)},
            {"ports", ports_of(one, comparison)}};
  };
  const auto limit = [&](const Limit& one) -> Json {
    return {{"passed", one.check(comparison) == Limit::Outcome::passed}, {"words", limit_words(one, comparison)}};
  };
  Json data = Json{{"headline", headline_of(comparison)},
                   {"simulated", comparison.before.simulated || comparison.after.simulated},
                   {"before", side_data(comparison.before, result.before_path)},
                   {"after", side_data(comparison.after, result.after_path)},
                   {"metrics", array(comparison.overall, figure_data)},
                   {"rails", array(comparison.after.job.rails)},
                   {"ports", pairs_data(comparison)},
                   {"findings", array(cards, [&](const FindingPair& one) { return card_data(one, comparison); })},
                   {"omitted", changed.size() - cards.size()},
                   {"lasting", lasting},
                   {"settings", array(comparison.settings, setting)},
                   {"noSettings", without_setting_changes(comparison)},
                   {"limits", array(result.limits, limit)},
                   {"caveats", array(caveats_of(comparison))}};
  return report::filled(report::compare_template(), to_text(result), dump(std::move(data)));
}

}  // namespace rdmascope::compare
