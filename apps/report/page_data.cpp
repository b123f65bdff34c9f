#include "apps/report/page_data.h"

#include <map>
#include <utility>

#include "apps/explain/explain.h"
#include "apps/explain/json.h"
#include "apps/explain/parameters.h"
#include "apps/explain/triggers.h"

namespace rdmascope::report {
namespace {

using namespace analysis;
using namespace explain::json;

Json moment(Nanos unix_ns) { return std::to_string(unix_ns); }

/// The page shows three digits. With only four, rounding twice would often change the third.
Json rounded(std::optional<double> value) {
  return value && std::isfinite(*value) ? verbatim(fmt::format("{:.6g}", *value)) : Json();
}

/// An object without the members that are null or false, which counts with thousands of episodes.
Json sparse(Members members) {
  std::erase_if(members,
                [](const auto& member) { return member.second.text == "null" || member.second.text == "false"; });
  return object(members);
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

Json episode_json(const Episode& episode, const PortInfo& port, Phrases& phrases) {
  const explain::Explanation words = explain::describe(episode, port);
  const auto phrase = [&phrases](const std::string& text) { return phrases.index(text); };
  const auto count_json = [](const Count& count) {
    return sparse({{"signal", index_of(count.signal)},
                   {"total", count.total},
                   {"peak", rounded(count.peak_per_second)},
                   {"coarse", count.coarse}});
  };
  return sparse({{"port", episode.port_id},
                 {"startNs", moment(episode.start_ns)},
                 {"length", episode.length()},
                 {"resolution", episode.resolution_ns},
                 {"brief", episode.shorter_than_sample},
                 {"startUnseen", episode.start_unseen},
                 {"ongoing", episode.ongoing},
                 {"cause", to_string(episode.cause)},
                 {"direction", to_string(episode.direction)},
                 {"headline", phrase(words.headline)},
                 {"evidence", array(words.evidence, phrase)},
                 {"advice", phrase(words.advice)},
                 {"counts", array(episode.counts, count_json)},
                 {"dip", rounded(episode.throughput.dip)},
                 {"recovery", episode.throughput.recovery_ns},
                 {"lost", episode.time_lost_ns}});
}

Json lengths_json(const Lengths& lengths) {
  if (lengths.count == 0) return {};
  return sparse(
      {{"count", lengths.count}, {"p50", lengths.p50_ns}, {"p99", lengths.p99_ns}, {"longest", lengths.longest_ns}});
}

Json traffic_json(const std::optional<TrafficSummary>& traffic) {
  if (!traffic) return {};
  return sparse({{"bytes", traffic->bytes},
                 {"mean", traffic->mean_bps},
                 {"p50", traffic->p50_bps},
                 {"p99", traffic->p99_bps},
                 {"peak", traffic->peak_bps},
                 {"peak1s", traffic->peak_1s_bps},
                 {"bursts", lengths_json(traffic->bursts)},
                 {"gaps", lengths_json(traffic->gaps)}});
}

Json port_json(const PortSummary& port) {
  const PortInfo& info = port.info;
  return sparse(
      {{"host", info.host},
       {"name", info.name},
       {"rate", info.rate_bps},
       {"simulated", info.simulated},
       {"rx", traffic_json(port.rx)},
       {"tx", traffic_json(port.tx)},
       {"totals", array(port.totals.items, [](const Total& one) { return one.value(); })},
       {"resolutions", array(info.signals.items, [](const rate::SignalSource& one) { return one.resolution_ns; })},
       {"cnpSentPerGb", port.per_gigabyte(Signal::cnp_sent, Signal::rx_bytes)},
       {"cnpHandledPerGb", port.per_gigabyte(Signal::cnp_handled, Signal::tx_bytes)},
       {"episodeCount", port.episodes},
       {"congested", port.congested_ns},
       {"lost", port.time_lost_ns}});
}

/// Four numbers a point: the gap before it, its length, its mean, and its peak or null if that is unknown. Plots are
/// most of the page, so 0 stands for the length before, and for a peak that is the mean.
Json plot_json(const Plot& plot, Nanos origin) {
  const auto point_json = [until = origin, length_before = Nanos{0}](const PlotPoint& point) mutable {
    const Nanos gap = point.start_ns - std::exchange(until, point.end_ns);
    const Nanos length = point.end_ns - point.start_ns;
    const bool same_length = std::exchange(length_before, length) == length;
    const std::string mean = rounded(point.mean).text;
    const std::string peak = point.mean_only ? "null" : rounded(point.peak).text;
    return verbatim(fmt::format("{},{},{},{}", gap, same_length ? 0 : length, mean, peak == mean ? "0" : peak));
  };
  return sparse(
      {{"port", plot.port_id}, {"signal", index_of(plot.signal)}, {"points", array(plot.points, point_json)}});
}

Json signal_json(const SignalDef& signal) {
  return sparse({{"name", to_string(signal.signal)},
                 {"unit", to_string(signal.unit)},
                 {"words", explain::words_of(signal.signal)}});
}

Json finding_json(const Finding& finding, const Report& report) {
  const explain::Explanation words = explain::describe(finding, report);
  Nanos length = 0;
  for (const std::size_t i : finding.episodes) length += report.episodes[i].observed_ns();
  return sparse({{"kind", to_string(finding.kind)},
                 {"severity", to_string(finding.severity)},
                 {"ports", array(finding.ports)},
                 {"headline", words.headline},
                 {"evidence", array(words.evidence)},
                 {"peers", explain::peers_of(finding, report)},
                 {"advice", words.advice},
                 {"episodes", array(finding.episodes)},
                 {"length", length}});
}

Json triggers_json(std::span<const capture::Event> events) {
  constexpr std::size_t kMostTriggers = 200;
  return array(events.first(std::min(events.size(), kMostTriggers)), [](const capture::Event& event) {
    return object(
        {{"timeNs", std::to_string(event.time_ns)}, {"host", event.host}, {"reason", explain::reason_of(event)}});
  });
}

Json link_json(const Link& link) {
  return sparse(
      {{"receiver", link.receiver}, {"senders", array(link.senders)}, {"firm", link.basis == Link::Basis::counts}});
}

}  // namespace

std::string page_data(const Report& report, std::span<const std::string> files) {
  Phrases phrases;
  const Json episodes = array(
      report.episodes, [&](const Episode& one) { return episode_json(one, report.ports[one.port_id].info, phrases); });
  const explain::Coverage coverage = explain::coverage_of(report);
  const auto parameter = [](const explain::ParameterValue& one) { return std::string(one.name) + "=" + one.text; };
  return sparse({{"files", array(files)},
                 {"simulated", report.simulated},
                 {"triggers", triggers_json(report.triggers)},
                 {"startNs", moment(report.start_ns)},
                 {"length", report.end_ns - report.start_ns},
                 {"clockError", report.clock_error_ns},
                 {"caveats", array(explain::notes_of(report))},
                 {"examined", explain::listed(coverage.examined)},
                 {"notExamined", explain::listed(coverage.not_examined)},
                 {"parameters", array(explain::values_of(report.parameters), parameter)},
                 {"signals", array(kSignals, signal_json)},
                 {"ports", array(report.ports, port_json)},
                 {"ranking", array(report.ranking)},
                 {"episodes", episodes},
                 {"omitted", report.episodes_omitted},
                 {"phrases", array(phrases.all())},
                 {"links", array(report.links, link_json)},
                 {"findings", array(report.findings, [&](const Finding& one) { return finding_json(one, report); })},
                 {"plots", array(report.plots, [&](const Plot& one) { return plot_json(one, report.start_ns); })}})
      .text;
}

}  // namespace rdmascope::report
