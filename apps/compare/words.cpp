#include "apps/compare/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "apps/explain/words.h"
#include "engine/base/quantity.h"

namespace rdmascope::compare {
namespace {

using Verdict = Change::Verdict;

constexpr double kOtherWork = 0.05;
constexpr double kOtherPeriod = 1.5;

std::string size_of(double share) {
  return share >= 0.0995 ? explain::with_commas(100 * share) + "%" : fmt::format("{:.1f}%", 100 * share);
}

std::string from_to(const Change& change) {
  return fmt::format("from {} to {}", format_value(change.metric, change.before),
                     format_value(change.metric, change.after));
}

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

double bytes_in_step(const Report& report) {
  std::vector<double> bytes;
  for (const steps::Step& step : report.job.steps) bytes.push_back(step.bytes);
  return median_of(bytes);
}

double sample_ns(const Report& report) {
  std::vector<double> lengths;
  for (const analysis::PortSummary& port : report.ports) {
    const Nanos length = std::max(port.info.signals[rate::Signal::tx_bytes].resolution_ns,
                                  port.info.signals[rate::Signal::rx_bytes].resolution_ns);
    if (length > 0) lengths.push_back(static_cast<double>(length));
  }
  return median_of(lengths);
}

bool differ_by(double a, double b, double factor) { return a > 0 && b > 0 && std::max(a / b, b / a) > factor; }

std::string headline_without_steps(const Comparison& comparison) {
  for (const Verdict verdict : {Verdict::worse, Verdict::better}) {
    const auto* const change = std::ranges::find(comparison.overall, verdict, &Change::verdict);
    if (change == comparison.overall.end()) continue;
    return fmt::format("{} {} {}", definition(change->metric).title, change->difference() > 0 ? "rose" : "fell",
                       from_to(*change));
  }
  return std::ranges::any_of(comparison.overall, &Change::measured) ? "No overall figure changed much"
                                                                    : "No figure was measured on both sides";
}

void add_step_caveats(const Comparison& comparison, std::vector<std::string>& caveats) {
  const bool earlier = !comparison.before.job.steps.empty();
  const bool later = !comparison.after.job.steps.empty();
  if (!earlier || !later) {
    caveats.push_back(
        fmt::format("No periodic job was found {}, so there is no step time to compare.", earlier ? "after"
                                                                                          : later ? "before"
                                                                                                  : "on either side"));
    return;
  }
  if (!comparison.overall[index_of(Metric::step_time)].spread) {
    caveats.emplace_back("There are too few steps to know their spread, so a difference may be chance.");
  }
  const double before = bytes_in_step(comparison.before);
  const double after = bytes_in_step(comparison.after);
  if (differ_by(before, after, 1 + kOtherWork)) {
    caveats.push_back(fmt::format("A step sent {} before and {} after, so the work may not be the same.",
                                  format_si(before, "B"), format_si(after, "B")));
  }
}

}  // namespace

std::string format_value(Metric metric, std::optional<double> value) {
  if (!value) return "-";
  if (*value == 0) return "0";
  switch (definition(metric).quantity) {
    case Quantity::seconds:
      return format_duration(rate::to_nanos(*value));
    case Quantity::bit_rate:
      return explain::format_bps(*value);
    case Quantity::per_gigabyte:
      return format_si(*value, "");
    case Quantity::share:
      return explain::percent(*value);
    case Quantity::count:
      break;
  }
  return explain::with_commas(*value);
}

std::string format_change(const Change& change) {
  if (!change.measured()) return "-";
  if (change.difference() == 0) return "0";
  if (change.baseline == 0) return "from 0";
  // Nobody reads +4,210%.
  if (change.relative() >= 9) return explain::with_commas(change.relative() + 1) + " times";
  return (change.difference() > 0 ? "+" : "-") + size_of(std::abs(change.relative()));
}

std::string_view to_string(Verdict verdict) {
  constexpr auto kNames = std::to_array<std::string_view>({"unmeasured", "within_spread", "slight", "better", "worse"});
  return kNames[static_cast<std::size_t>(verdict)];
}

std::string verdict_words(const Change& change) {
  if (!change.measured())
    return change.before ? "not measured after" : change.after ? "not measured before" : "not measured";
  if (change.verdict == Verdict::slight) return change.difference() == 0 ? "" : "slight";
  if (!change.spread) return std::string(to_string(change.verdict));
  const std::string spread = "the steps' own spread of " + format_value(change.metric, change.spread);
  return change.notable() ? fmt::format("{}, beyond {}", to_string(change.verdict), spread) : "within " + spread;
}

std::string headline_of(const Comparison& comparison) {
  const Change& time = comparison.overall[index_of(Metric::step_time)];
  const Change& period = comparison.overall[index_of(Metric::step_period)];
  if (!time.measured()) return headline_without_steps(comparison);
  const auto moved = [](const Change& change) {
    return fmt::format("{} by {}, {}", change.difference() > 0 ? "rose" : "fell", size_of(std::abs(change.relative())),
                       from_to(change));
  };
  if (time.notable()) return "Step time " + moved(time);
  if (period.notable()) return "Steps take about as long, but their period " + moved(period);
  if (time.difference() == 0) return "Step time stayed at " + format_value(time.metric, time.after);
  return fmt::format("Step time went {}, which is {}", from_to(time),
                     time.verdict == Verdict::within_spread ? "within the steps' own spread" : "slight");
}

std::string scope_of(const Report& report) {
  std::set<std::string_view> hosts;
  for (const analysis::PortSummary& port : report.ports) hosts.insert(port.info.host);
  const std::string start = explain::format_time(report.start_ns);
  return fmt::format("{} on {}, {}{} from {}{}", explain::plural(report.ports.size(), "port"),
                     explain::plural(hosts.size(), "host"),
                     report.job.steps.empty() ? "" : explain::plural(report.job.steps.size(), "step") + ", ",
                     format_duration(report.end_ns - report.start_ns), start.substr(0, start.find('.')),
                     start.substr(start.rfind(' ')));
}

std::vector<std::string> caveats_of(const Comparison& comparison) {
  std::vector<std::string> caveats;
  add_step_caveats(comparison, caveats);
  const std::size_t paired = comparison.ports.size();
  if (paired < std::max(comparison.before.ports.size(), comparison.after.ports.size())) {
    caveats.push_back(fmt::format(
        "The recordings share {}; {} only before and {} only after. The overall figures are of all, and a finding on "
        "one of those counts as gone or as new.",
        explain::plural(paired, "port"), comparison.before.ports.size() - paired,
        comparison.after.ports.size() - paired));
  }
  const double before_ns = sample_ns(comparison.before);
  const double after_ns = sample_ns(comparison.after);
  if (differ_by(before_ns, after_ns, kOtherPeriod)) {
    caveats.push_back(fmt::format(
        "Samples were of {} before and {} after. Longer ones lower the rate while busy, and blur the steps' edges.",
        format_duration(std::llround(before_ns)), format_duration(std::llround(after_ns))));
  }
  if (const Change& errors = comparison.overall[index_of(Metric::errors)];
      errors.measured() && errors.baseline != errors.before) {
    caveats.emplace_back("The recordings differ in size, so the change in errors is that for each port and second.");
  }
  for (const auto& [side, report] : {std::pair("Before", &comparison.before), std::pair("After", &comparison.after)}) {
    for (const std::string& warning : report->file_warnings) caveats.push_back(fmt::format("{}: {}", side, warning));
  }
  return caveats;
}

std::string status_of(const FindingPair& pair) {
  if (pair.before == nullptr) return "appeared";
  if (pair.after == nullptr) return "gone";
  return pair.before->severity == pair.after->severity ? "" : fmt::format("was {}", to_string(pair.before->severity));
}

std::string subject_of(const Finding& finding, const Report& report) {
  return finding.kind == analysis::Cause::background ? explain::plural(finding.ports.size(), "port")
                                                     : explain::port_label(report.ports[finding.ports.front()].info);
}

std::string ports_of(const SettingChange& change, const Comparison& comparison) {
  if (change.ports.size() > 1 && change.ports.size() == comparison.after.ports.size()) {
    return "all " + explain::plural(change.ports.size(), "port");
  }
  std::vector<std::string> labels;
  for (const PortId id : change.ports) labels.push_back(explain::port_label(comparison.after.ports[id].info));
  return explain::some_of(labels);
}

std::string without_setting_changes(const Comparison& comparison) {
  if (!comparison.settings.empty()) return "";
  if (comparison.ports_with_settings == 0) return "Not compared: the files do not hold them on both sides.";
  std::set<std::string> keys;
  for (const analysis::PortSummary& port : comparison.before.ports) {
    for (const auto& [key, value] : port.info.settings) keys.insert(key);
  }
  std::set<std::string> shared;
  for (const analysis::PortSummary& port : comparison.after.ports) {
    for (const auto& [key, value] : port.info.settings) {
      if (keys.contains(key)) shared.insert(key);
    }
  }
  return fmt::format("No change in the {} that both sides recorded: {}.", explain::plural(shared.size(), "setting"),
                     explain::some_of({shared.begin(), shared.end()}));
}

std::string_view to_string(Limit::Outcome outcome) {
  constexpr auto kNames = std::to_array<std::string_view>({"passed", "failed", "unmeasured"});
  return kNames[static_cast<std::size_t>(outcome)];
}

std::string limit_words(const Limit& limit, const Comparison& comparison) {
  const Change& change = comparison.overall[index_of(limit.metric())];
  if (limit.check(comparison) == Limit::Outcome::unmeasured) {
    return fmt::format("{}: it was {}, so this cannot pass", limit.text(), verdict_words(change));
  }
  if (!change.before) return fmt::format("{}: it is {}", limit.text(), format_value(change.metric, change.after));
  return fmt::format("{}: it went {} ({}){}", limit.text(), from_to(change), format_change(change),
                     change.verdict == Verdict::within_spread ? ", which is " + verdict_words(change) : "");
}

}  // namespace rdmascope::compare
