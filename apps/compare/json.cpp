#include "apps/compare/output.h"
#include "apps/compare/words.h"
#include "apps/explain/report_json.h"

namespace rdmascope::compare {
namespace {

using namespace json;

Json change_json(const Change& change) {
  if (!change.measured()) return {};
  return {{"before", change.before},
          {"after", change.after},
          {"change", change.relative()},
          {"spread", change.spread},
          {"within_spread", change.spread ? Json(change.verdict == Change::Verdict::within_spread) : Json()},
          {"verdict", to_string(change.verdict)}};
}

Json side_json(const Report& report, const std::string& path) {
  return {{"path", path},
          {"simulated", report.simulated},
          {"start_ns", report.start_ns},
          {"end_ns", report.end_ns},
          {"ports", report.ports.size()},
          {"steps", report.job.steps.size()}};
}

Json changed_ports_json(const Comparison& comparison) {
  Json members = Json::object();
  for (const MetricDef& def : kMetrics) {
    const auto port = [&](const PortPair* pair) {
      const Change& change = pair->changes[index_of(def.metric)];
      return explain::about_port(comparison.after.ports[pair->after].info,
                                 {{"before", change.before}, {"after", change.after}, {"change", change.relative()}});
    };
    if (def.scope == Scope::ports) members.emplace(def.name, array(comparison.changed_most(def.metric), port));
  }
  return members;
}

Json finding_lists_json(const Comparison& comparison) {
  std::vector<Json> appeared;
  std::vector<Json> gone;
  std::vector<Json> stayed;
  for (const auto& [before, after] : comparison.findings) {
    const Json earlier = before != nullptr ? explain::finding_json(*before, comparison.before) : Json();
    const Json later = after != nullptr ? explain::finding_json(*after, comparison.after) : Json();
    if (before != nullptr && after != nullptr) {
      stayed.push_back(Json{{"before", earlier}, {"after", later}});
    } else {
      after != nullptr ? appeared.push_back(later) : gone.push_back(earlier);
    }
  }
  return {{"appeared", appeared}, {"gone", gone}, {"stayed", stayed}};
}

}  // namespace

std::string to_json(const Result& result) {
  const Comparison& comparison = result.comparison;
  Json metrics = Json::object();
  for (const Change& change : comparison.overall) metrics.emplace(definition(change.metric).name, change_json(change));
  const auto port = [&](PortId id) { return explain::about_port(comparison.after.ports[id].info, {}); };
  const auto setting = [&](const SettingChange& one) -> Json {
    return {{"setting", one.key}, {"before", one.before}, {"after", one.after}, {"ports", array(one.ports, port)}};
  };
  const auto limit = [&](const Limit& one) -> Json {
    return {{"limit", one.text()}, {"outcome", to_string(one.check(comparison))}};
  };
  return Document()
      .add({{"headline", headline_of(comparison)},
            {"simulated", comparison.before.simulated || comparison.after.simulated},
            {"before", side_json(comparison.before, result.before_path)},
            {"after", side_json(comparison.after, result.after_path)},
            {"metrics", metrics},
            {"ports", changed_ports_json(comparison)},
            {"findings", finding_lists_json(comparison)},
            {"settings", comparison.ports_with_settings > 0 ? array(comparison.settings, setting) : Json()},
            {"limits", array(result.limits, limit)},
            {"caveats", array(caveats_of(comparison))}})
      .finish();
}

}  // namespace rdmascope::compare
