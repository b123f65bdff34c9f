#include "apps/report/page_data.h"

#include <cmath>
#include <map>
#include <utility>

#include "apps/explain/explain.h"
#include "apps/explain/parameters.h"
#include "apps/explain/triggers.h"
#include "apps/report/plot_data.h"
#include "engine/analysis/metrics.h"
#include "engine/analysis/plots.h"
#include "engine/json/json.h"

namespace rdmascope::report {
namespace {

using namespace analysis;
using namespace json;

/// A mail's attachment, with room for the page's scripts and text.
constexpr std::size_t kMostDataBytes = 9'000'000;
constexpr std::size_t kMostPlotBytes = 5'000'000;
constexpr std::size_t kLeastPlotBytes = 1'000'000;
constexpr std::size_t kMostFindings = 500;
constexpr std::size_t kMostEpisodesWithEvidence = 2000;
constexpr std::size_t kMostCaveats = 500;

/// The page shows three digits. With only four, rounding twice would often change the third.
Json rounded(std::optional<double> value) {
  return value && std::isfinite(*value) ? Json(rounded_to(6, *value)) : Json();
}

/// An object without the members that are null or false, which counts with thousands of episodes.
Json sparse(Json members) {
  Json kept = Json::object();
  for (auto& [key, value] : members.get_ref<Json::object_t&>()) {
    if (!value.is_null() && (!value.is_boolean() || value.get<bool>())) kept[key] = std::move(value);
  }
  return kept;
}

/// Sentences that many episodes share are stored once.
class Phrases {
 public:
  std::size_t index(const std::string& phrase) {
    const auto [found, added] = indices_.try_emplace(phrase, all_.size());
    if (added) all_.push_back(found->first);
    return found->second;
  }
  [[nodiscard]] const std::vector<std::string_view>& all() const { return all_; }

 private:
  std::map<std::string, std::size_t> indices_;
  std::vector<std::string_view> all_;
};

Json evidence_json(const Episode& episode, const explain::Explanation& words, Phrases& phrases) {
  const auto phrase = [&phrases](const std::string& text) { return phrases.index(text); };
  const auto count_json = [](const Count& count) {
    return sparse({{"signal", index_of(count.signal)},
                   {"total", count.total},
                   {"peak", rounded(count.peak_per_second)},
                   {"coarse", count.coarse}});
  };
  return {{"evidence", array(words.evidence, phrase)},
          {"advice", phrase(words.advice)},
          {"counts", array(episode.counts, count_json)}};
}

/// Rows, since there may be tens of thousands.
Json episodes_json(const Report& report, Phrases& phrases) {
  std::vector<Json> rows(report.episodes.size());
  std::size_t done = 0;
  for (const std::size_t i : episodes_by_interest(report)) {
    const Episode& episode = report.episodes[i];
    const explain::Explanation words = explain::describe(episode, report.ports[episode.port_id].info);
    const int flags = (episode.direction == Direction::tx ? 1 : 0) | (episode.shorter_than_sample ? 2 : 0) |
                      (episode.start_unseen ? 4 : 0) | (episode.ongoing ? 8 : 0);
    rows[i] = Json::array({episode.port_id, std::to_string(episode.start_ns - report.start_ns), episode.length(),
                           episode.resolution_ns, phrases.index(std::string(to_string(episode.cause))),
                           phrases.index(words.headline), flags, rounded(episode.throughput.dip),
                           episode.throughput.recovery_ns, episode.time_lost_ns,
                           done++ < kMostEpisodesWithEvidence ? evidence_json(episode, words, phrases) : Json()});
  }
  return rows;
}

Json lengths_json(const Lengths& lengths) {
  if (lengths.count == 0) return {};
  return sparse({{"count", lengths.count}, {"p50", lengths.p50_ns}, {"longest", lengths.longest_ns}});
}

Json traffic_json(const std::optional<TrafficSummary>& traffic) {
  if (!traffic) return {};
  return sparse({{"bytes", rounded(traffic->bytes)},
                 {"busy", traffic->busy_bps > 0 ? rounded(traffic->busy_bps) : Json()},
                 {"mean", rounded(traffic->mean_bps)},
                 {"p50", rounded(traffic->p50_bps)},
                 {"p99", rounded(traffic->p99_bps)},
                 {"peak", rounded(traffic->peak_bps)},
                 {"peak1s", rounded(traffic->peak_1s_bps)},
                 {"bursts", lengths_json(traffic->bursts)},
                 {"gaps", lengths_json(traffic->gaps)}});
}

/// An object of the signals that a port has, by their indices.
Json by_signal(const PortSummary& port, auto value_of) {
  Json members = Json::object();
  for (const SignalDef& def : kSignals) {
    if (port.info.has(def.signal)) members.emplace(std::to_string(index_of(def.signal)), value_of(def));
  }
  return sparse(members);
}

/// `finding` is the most important one that names the port, or null.
Json port_json(const PortSummary& port, const Report& report, const Finding* finding) {
  using Role = steps::Standing::Role;
  const PortInfo& info = port.info;
  const steps::Standing& standing = report.job.ports.at(info.id);
  const auto if_compared = [&](Nanos lag) { return standing.role == Role::compared ? Json(lag) : Json(); };
  const auto resolution = [&](const SignalDef& def) {
    const bool plotted = def.topic == Topic::traffic || port.totals[def.signal].amount > 0;
    return plotted ? Json(info.signals[def.signal].resolution_ns) : Json();
  };
  const bool blamed = finding != nullptr && finding->severity > Severity::info && finding->kind != Cause::background;
  return sparse({{"host", info.host},
                 {"name", info.name},
                 {"rate", info.rate_bps},
                 {"simulated", info.simulated},
                 {"span", info.span_ns()},
                 {"rail", standing.rail},
                 {"startLag", if_compared(standing.start_lag_ns)},
                 {"endLag", if_compared(standing.end_lag_ns)},
                 {"stepRate", standing.role != Role::outside ? rounded(standing.bps) : Json()},
                 {"severity", finding != nullptr ? Json(to_string(finding->severity)) : Json()},
                 {"mark", blamed ? Json(to_string(finding->kind)) : Json()},
                 {"rx", traffic_json(port.rx)},
                 {"tx", traffic_json(port.tx)},
                 {"totals", by_signal(port, [&](const SignalDef& def) { return port.totals[def.signal].value(); })},
                 {"resolutions", by_signal(port, resolution)},
                 {"marksPerGb", rounded(measure(Metric::marks_per_gb, report, port))},
                 {"errors", measure(Metric::errors, report, port)},
                 {"cnpSentPerGb", rounded(port.per_gigabyte(Signal::cnp_sent, Signal::rx_bytes))},
                 {"cnpHandledPerGb", rounded(port.per_gigabyte(Signal::cnp_handled, Signal::tx_bytes))},
                 {"episodeCount", port.episodes},
                 {"congested", port.congested_ns},
                 {"lost", port.time_lost_ns}});
}

Json ports_json(const Report& report) {
  std::vector<const Finding*> first(report.ports.size());
  for (const Finding& finding : report.findings) {
    for (const PortId id : finding.ports) first[id] = first[id] != nullptr ? first[id] : &finding;
  }
  return array(report.ports, [&](const PortSummary& one) { return port_json(one, report, first[one.info.id]); });
}

Json rails_json(const Report& report) {
  const std::vector<std::optional<PortId>> typical = typical_ports(report);
  return array(report.job.rails, [&, rail = std::size_t{0}](const std::string& name) mutable {
    return sparse({{"name", name}, {"typical", typical[rail++]}});
  });
}

Json step_json(const steps::Step& step, Nanos origin) {
  constexpr auto kClockChecks = std::to_array<std::string_view>({"unknown", "within", "beyond"});
  if (!step.straggler) return Json::array({step.start_ns - origin, step.length()});
  const steps::Straggler& last = *step.straggler;
  return Json::array({step.start_ns - origin, step.length(), last.port, last.lag == steps::Lag::late ? "late" : "slow",
                      last.delay_ns, last.stands_out, kClockChecks[static_cast<std::size_t>(last.clocks)]});
}

/// Why no straggler was looked for; null if they were.
Json comparison_json(steps::Job::Comparison comparison) {
  using enum steps::Job::Comparison;
  if (comparison == done) return {};
  return comparison == unequal_work ? "stragglers: the hosts do unequal work" : "stragglers: no hosts to compare";
}

Json signal_json(const SignalDef& signal) {
  const bool of_link = signal.topic == Topic::corrected || signal.topic >= Topic::link_error;
  return sparse({{"name", to_string(signal.signal)},
                 {"unit", to_string(signal.unit)},
                 {"topic", of_link             ? "link"
                           : signal.is_error() ? "drops"
                                               : ""},
                 {"words", explain::words_of(signal.signal)}});
}

Json finding_json(const Finding& finding, const Report& report, Phrases& phrases) {
  const explain::Explanation words = explain::describe(finding, report);
  Nanos length = 0;
  for (const std::size_t i : finding.episodes) length += report.episodes[i].observed_ns();
  return sparse({{"kind", to_string(finding.kind)},
                 {"severity", to_string(finding.severity)},
                 {"ports", array(finding.ports)},
                 {"headline", words.headline},
                 {"evidence", array(words.evidence)},
                 {"peers", explain::peers_of(finding, report)},
                 {"advice", phrases.index(words.advice)},
                 {"episodes", finding.episodes.size()},
                 {"worst", finding.episodes.empty() ? Json() : Json(finding.episodes.front())},
                 {"length", length}});
}

Json severities_json(const Report& report) {
  std::array<std::size_t, kSeverityNames.size()> counts{};
  for (const Finding& finding : report.findings) ++counts[static_cast<std::size_t>(finding.severity)];
  return array(counts);
}

Json triggers_json(std::span<const capture::Event> events) {
  constexpr std::size_t kMostTriggers = 200;
  return array(events.first(std::min(events.size(), kMostTriggers)), [](const capture::Event& event) -> Json {
    return {{"timeNs", std::to_string(event.time_ns)}, {"host", event.host}, {"reason", explain::reason_of(event)}};
  });
}

Json link_json(const Link& link) {
  return sparse(
      {{"receiver", link.receiver}, {"senders", array(link.senders)}, {"firm", link.basis == Link::Basis::counts}});
}

}  // namespace

std::string page_data(const Report& report, std::span<const std::string> files) {
  Phrases phrases;
  Json episodes = episodes_json(report, phrases);
  const Json findings = array(std::span(report.findings).first(std::min(report.findings.size(), kMostFindings)),
                              [&](const Finding& one) { return finding_json(one, report, phrases); });
  std::vector<std::string> caveats = explain::notes_of(report);
  if (const std::size_t all = caveats.size(); all > kMostCaveats) {
    caveats.resize(kMostCaveats);
    caveats.push_back("Only --json has the " + explain::plural(all - kMostCaveats, "other note") + ".");
  }
  const explain::Coverage coverage = explain::coverage_of(report);
  const auto parameter = [](const explain::ParameterValue& one) { return std::string(one.name) + "=" + one.text; };
  const steps::Job& job = report.job;
  Json members{{"files", array(files)},
               {"simulated", report.simulated},
               {"triggers", triggers_json(report.triggers)},
               {"startNs", std::to_string(report.start_ns)},
               {"length", report.end_ns - report.start_ns},
               {"clockError", report.clock_error_ns},
               {"caveats", array(caveats)},
               {"examined", explain::listed(coverage.examined)},
               {"notExamined", explain::listed(coverage.not_examined)},
               {"parameters", array(explain::values_of(report.parameters), parameter)},
               {"signals", array(kSignals, signal_json)},
               {"ports", ports_json(report)},
               {"rails", rails_json(report)},
               {"steps", array(job.steps, [&](const steps::Step& one) { return step_json(one, report.start_ns); })},
               {"stepTime", job.step_time_ns},
               {"stepPeriod", job.step_period_ns},
               {"sampledSteps", job.sampled},
               {"comparison", comparison_json(job.comparison)},
               {"ranking", array(report.ranking)},
               {"episodes", std::move(episodes)},
               {"omitted", report.episodes_omitted},
               {"phrases", array(phrases.all())},
               {"links", array(report.links, link_json)},
               {"severities", severities_json(report)},
               {"findings", findings}};
  const std::size_t room = kMostDataBytes - std::min(kMostDataBytes, dump(members).size());
  members.emplace("plots", plot_data(report, std::clamp(room, kLeastPlotBytes, kMostPlotBytes)));
  return dump(sparse(std::move(members)));
}

}  // namespace rdmascope::report
