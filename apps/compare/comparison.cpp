#include "apps/compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

namespace rdmascope::compare {
namespace {

using analysis::Cause;
using analysis::PortSummary;
using Ports = std::span<const PortSummary>;

constexpr std::size_t kFewestStepsForSpread = 3;

std::optional<double> spread_of(std::vector<double> values) {
  if (values.size() < kFewestStepsForSpread) return std::nullopt;
  std::ranges::sort(values);
  const std::size_t tenth = (values.size() + 5) / 10;
  return values[values.size() - 1 - tenth] - values[tenth];
}

/// A start is timed no better than the samples and the clocks allow, and a small part of a step does not matter.
double least_lag(const Report& report) {
  return to_seconds(
      std::max(report.job.resolution_ns + report.clock_error_ns.value_or(0), report.job.step_time_ns / 20));
}

Change change_of(const MetricDef& def, const Comparison& sides, Ports before, Ports after) {
  Change change{def.metric, measure(def.metric, sides.before, before), measure(def.metric, sides.after, after)};
  if (!change.before || !change.after) return change;
  change.baseline = *change.before;
  if (const double seconds = def.quantity == Quantity::count ? error_seconds(before) : 0; seconds > 0) {
    const double longer = error_seconds(after) / seconds;
    // Recordings that were meant to be equally long never quite are.
    change.baseline *= std::abs(longer - 1) > 0.02 ? longer : 1;
  }
  if (def.scope == Scope::job) {
    const std::optional<double> earlier = spread_of(step_values(sides.before, def.metric));
    const std::optional<double> later = spread_of(step_values(sides.after, def.metric));
    if (earlier && later) change.spread = std::max(*earlier, *later);
  }
  const double size = std::abs(change.difference());
  const double least =
      std::max({def.least_difference, def.least_share * std::max(change.baseline, *change.after),
                def.metric == Metric::start_lag ? std::max(least_lag(sides.before), least_lag(sides.after)) : 0});
  const bool improved = (change.difference() < 0) == (def.better == Better::lower);
  using enum Change::Verdict;
  change.verdict = change.spread && size <= *change.spread ? within_spread
                   : size < least || size == 0             ? slight
                   : improved                              ? better
                                                           : worse;
  return change;
}

bool is_one_host(const Report& report) {
  return std::ranges::all_of(report.ports,
                             [&](const PortSummary& port) { return port.info.host == report.ports[0].info.host; });
}

/// By host and name. One host against another goes by name alone.
void pair_ports(Comparison& sides) {
  const bool by_name = is_one_host(sides.before) && is_one_host(sides.after);
  const auto key_of = [&](const PortSummary& port) { return std::pair(by_name ? "" : port.info.host, port.info.name); };
  std::map<std::pair<std::string, std::string>, const PortSummary*> earlier;
  for (const PortSummary& port : sides.before.ports) earlier.emplace(key_of(port), &port);
  for (const PortSummary& port : sides.after.ports) {
    const auto found = earlier.find(key_of(port));
    if (found == earlier.end()) continue;
    PortPair& pair = sides.ports.emplace_back(PortPair{found->second->info.id, port.info.id});
    for (const MetricDef& def : kMetrics) {
      pair.changes[index_of(def.metric)] =
          def.scope == Scope::ports ? change_of(def, sides, {found->second, 1}, {&port, 1}) : Change{def.metric};
    }
  }
}

/// A finding goes on if the later recording has one of its kind that names its first port, or whose first it names.
void pair_findings(Comparison& sides) {
  std::map<PortId, PortId> earlier_id;
  for (const PortPair& pair : sides.ports) earlier_id[pair.after] = pair.before;
  std::map<std::pair<Cause, PortId>, const Finding*> naming;
  const auto key_of = [](const Finding& one, PortId id) {
    return std::pair(one.kind, one.kind == Cause::background ? 0 : id);
  };
  for (const Finding& finding : sides.before.findings) {
    for (const PortId id : finding.ports) naming.try_emplace(key_of(finding, id), &finding);
  }
  std::set<const Finding*> lasting;
  for (const Finding& finding : sides.after.findings) {
    FindingPair& pair = sides.findings.emplace_back(FindingPair{nullptr, &finding});
    for (const PortId id : finding.ports) {
      const bool everywhere = finding.kind == Cause::background;
      if (!everywhere && !earlier_id.contains(id)) continue;
      const PortId earlier = everywhere ? 0 : earlier_id[id];
      const auto found = naming.find(key_of(finding, earlier));
      if (found == naming.end() || (id != finding.ports[0] && earlier != found->second->ports[0])) continue;
      lasting.insert(found->second);
      pair.before = pair.before != nullptr ? pair.before : found->second;
    }
  }
  for (const Finding& finding : sides.before.findings) {
    if (!lasting.contains(&finding)) sides.findings.push_back({&finding, nullptr});
  }
}

/// By port name: the settings that most hosts have on that port.
std::map<std::string, Settings> usual_settings(const Report& report) {
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> votes;
  std::map<std::string, Settings> usual;
  for (const PortSummary& port : report.ports) {
    for (const auto& [key, value] : port.info.settings) {
      std::string& leader = usual[port.info.name].try_emplace(key, value).first->second;
      const std::size_t count = ++votes[{port.info.name, key, value}];
      if (count > votes[{port.info.name, key, leader}]) leader = value;
    }
  }
  return usual;
}

/// A job may have run on other hosts. Their ports are held against what was usual. An unread setting is no change.
void compare_settings(Comparison& sides) {
  std::map<std::string, Settings> usual = usual_settings(sides.before);
  std::map<PortId, const Settings*> earlier;
  for (const PortPair& pair : sides.ports) earlier[pair.after] = &sides.before.ports[pair.before].info.settings;
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<PortId>> changed;
  for (const PortSummary& port : sides.after.ports) {
    const Settings& before = earlier.contains(port.info.id) ? *earlier[port.info.id] : usual[port.info.name];
    bool compared = false;
    for (const auto& [key, value] : port.info.settings) {
      const auto was = before.find(key);
      if (was == before.end()) continue;
      compared = true;
      if (was->second != value) changed[{key, was->second, value}].push_back(port.info.id);
    }
    sides.ports_with_settings += compared ? 1 : 0;
  }
  for (auto& [change, ports] : changed) {
    const auto& [key, before, after] = change;
    sides.settings.push_back({key, before, after, std::move(ports)});
  }
}

}  // namespace

std::vector<double> step_values(const Report& report, Metric metric) {
  std::vector<double> values;
  for (const steps::Step& step : report.job.steps) {
    const std::optional<Nanos> value = metric == Metric::step_time ? step.length() : step.period_ns;
    if (value) values.push_back(to_seconds(*value));
  }
  return values;
}

std::vector<const PortPair*> Comparison::changed_most(Metric metric) const {
  std::vector<const PortPair*> changed;
  for (const PortPair& pair : ports) {
    if (pair.changes[index_of(metric)].notable()) changed.push_back(&pair);
  }
  std::ranges::stable_sort(changed, std::greater{}, [&](const PortPair* pair) {
    return std::abs(pair->changes[index_of(metric)].difference());
  });
  return changed;
}

Comparison side_by_side(const Report& before, const Report& after) {
  Comparison sides{before, after};
  for (const MetricDef& def : kMetrics) {
    sides.overall[index_of(def.metric)] = change_of(def, sides, before.ports, after.ports);
  }
  pair_ports(sides);
  pair_findings(sides);
  compare_settings(sides);
  return sides;
}

}  // namespace rdmascope::compare
