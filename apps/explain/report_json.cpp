#include "apps/explain/report_json.h"

#include "apps/explain/explain.h"
#include "apps/explain/parameters.h"
#include "apps/explain/steps_json.h"
#include "engine/base/text.h"

namespace rdmascope::explain {
namespace {

using namespace analysis;
using namespace json;

Json causes_json(const std::vector<Cause>& causes) {
  return array(causes, [](Cause cause) { return to_string(cause); });
}

Json episode_json(const Episode& episode, const PortInfo& port) {
  Json counts = Json::object();
  for (const Count& count : episode.counts) {
    counts.emplace(to_string(count.signal), Json{{"total", count.total},
                                                 {"peak_per_second", count.peak_per_second},
                                                 {"resolution_ns", count.resolution_ns},
                                                 {"coarse", count.coarse}});
  }
  const Throughput& throughput = episode.throughput;
  const Explanation text = describe(episode, port);
  const LinkLoad& load = episode.load;
  const bool loaded = load.state != LinkLoad::State::unmeasured && port.rate_bps != 0;
  return about_port(port, {{"start_ns", episode.start_ns},
                           {"end_ns", episode.end_ns},
                           {"cause", to_string(episode.cause)},
                           {"evidence", join(text.evidence, " ")},
                           {"headline", text.headline},
                           {"advice", text.advice},
                           {"candidates", causes_json(episode.candidates)},
                           {"missing", array(episode.missing)},
                           {"period_needed_ns", known(episode.period_needed_ns)},
                           {"near_threshold", episode.near_threshold || episode.weak},
                           {"link_load", loaded ? Json(load.bps / load.line_bps) : Json()},
                           {"unobserved_ns", episode.unobserved_ns},
                           {"direction", to_string(episode.direction)},
                           {"resolution_ns", episode.resolution_ns},
                           {"shorter_than_sample", episode.shorter_than_sample},
                           {"start_unseen", episode.start_unseen},
                           {"ongoing", episode.ongoing},
                           {"counts", counts},
                           {"throughput",
                            {{"before_bps", throughput.before_bps},
                             {"during_bps", throughput.during_bps},
                             {"lowest_bps", throughput.lowest_bps},
                             {"dip", throughput.dip},
                             {"recovery_ns", throughput.recovery_ns}}},
                           {"time_lost_ns", episode.time_lost_ns},
                           {"owners", owners_json(episode)},
                           {"simulated", port.simulated}});
}

Json traffic_json(const std::optional<TrafficSummary>& traffic, bool rate_known) {
  if (!traffic) return {};
  const auto lengths = [&](const Lengths& of) {
    const auto known = [&](Nanos length) { return of.count > 0 ? Json(length) : Json(); };
    return !rate_known ? Json()
                       : Json{{"count", of.count},
                              {"p50_ns", known(of.p50_ns)},
                              {"p99_ns", known(of.p99_ns)},
                              {"longest_ns", known(of.longest_ns)}};
  };
  return {{"bytes", traffic->bytes},
          {"mean_bps", traffic->mean_bps},
          {"p50_bps", traffic->p50_bps},
          {"p90_bps", traffic->p90_bps},
          {"p99_bps", traffic->p99_bps},
          {"peak_bps", traffic->peak_bps},
          {"peak_at_ns", known(traffic->peak_at_ns)},
          {"peak_1s_bps", traffic->peak_1s_bps},
          {"bursts", lengths(traffic->bursts)},
          {"gaps", lengths(traffic->gaps)}};
}

Json port_json(const PortSummary& port, const steps::Job& job) {
  const PortInfo& info = port.info;
  Json signals = Json::object();
  for (const SignalDef& def : kSignals) {
    const rate::SignalSource& source = info.signals[def.signal];
    if (!source.present) continue;
    signals.emplace(to_string(def.signal), Json{{"total", port.totals[def.signal].value()},
                                                {"role", source.role},
                                                {"resolution_ns", source.resolution_ns},
                                                {"stale", source.stale},
                                                {"whole_link", !source.owner.empty()}});
  }
  const auto paused = [&](Signal signal) {
    return port.totals[signal].value() ? Json(rate::to_nanos(port.totals[signal].amount)) : Json();
  };
  const rate::Faults& faults = info.faults;
  return about_port(info, {{"rate_bps", known(info.rate_bps)},
                           {"start_ns", info.first_ns},
                           {"end_ns", info.last_ns},
                           {"frames", info.frames},
                           {"rx", traffic_json(port.rx, info.rate_bps != 0)},
                           {"tx", traffic_json(port.tx, info.rate_bps != 0)},
                           {"paused_ns", paused(Signal::pause_rx_duration)},
                           {"pausing_ns", paused(Signal::pause_tx_duration)},
                           {"cnp_sent_per_gb", port.per_gigabyte(Signal::cnp_sent, Signal::rx_bytes)},
                           {"cnp_handled_per_gb", port.per_gigabyte(Signal::cnp_handled, Signal::tx_bytes)},
                           {"episodes", port.episodes},
                           {"congested_ns", port.congested_ns},
                           {"unobserved_ns", info.unobserved_ns},
                           {"time_lost_ns", port.time_lost_ns},
                           {"health", health_members(info)},
                           {"job", standing_json(job, info.id)},
                           {"signals", signals},
                           {"faults",
                            {{"lost", faults.lost},
                             {"late", faults.late},
                             {"missed", faults.missed},
                             {"repeated", faults.repeated},
                             {"resets", faults.resets},
                             {"missing", faults.missing},
                             {"saturated", faults.saturated},
                             {"uncertain", faults.uncertain},
                             {"clock_steps", faults.clock_steps}}},
                           {"simulated", info.simulated}});
}

Json difference_json(const Difference& one) {
  return {{"setting", one.setting},   {"value", one.value},
          {"usual", one.usual},       {"agreeing", one.agreeing},
          {"compared", one.compared}, {"among", one.among == Difference::Among::rails ? "rails" : "hosts"}};
}

}  // namespace

Json about_port(const PortInfo& port, Json more) {
  return joined({{"host", port.host}, {"device", port.device}, {"port", port.port}, {"port_name", port.name}},
                std::move(more));
}

Json finding_json(const Finding& finding, const Report& report) {
  const Explanation text = describe(finding, report);
  const auto port = [&](PortId id) { return about_port(report.ports[id].info, {}); };
  const std::string peers = peers_of(finding, report);
  Json counts = Json::object();
  for (const Count& count : finding.counts) {
    const double rate = count.total / to_seconds(finding.window_ns);
    counts.emplace(to_string(count.signal), Json{{"total", count.total}, {"per_second", rate}});
  }
  const std::vector<Span> flaps =
      finding.kind == Cause::link_flap ? report.ports[finding.ports[0]].flaps : std::vector<Span>{};
  return {{"kind", to_string(finding.kind)},
          {"severity", to_string(finding.severity)},
          {"ports", array(finding.ports, port)},
          {"headline", text.headline},
          {"evidence", join(text.evidence, " ") + (peers.empty() ? "" : " ") + peers},
          {"advice", text.advice},
          {"candidates", causes_json(finding.candidates)},
          {"held_back", array(finding.held_back, port)},
          {"counts", counts},
          {"delay", delay_json(finding, report)},
          {"differences", array(finding.differences, difference_json)},
          {"times_ns", array(flaps, [](const Span& flap) { return flap.end_ns; })},
          {"episodes", array(finding.episodes)}};
}

Json trigger_json(const capture::Event& event) {
  return {{"time_ns", event.time_ns}, {"host", known(event.host)},     {"reason", known(event.reason)},
          {"trigger", event.trigger}, {"stream", known(event.stream)}, {"start_ns", event.from_ns},
          {"end_ns", event.to_ns}};
}

std::string to_json(const Report& report) {
  const auto episode = [&](const Episode& one) { return episode_json(one, report.ports[one.port_id].info); };
  const auto link = [](const Link& one) -> Json {
    return {{"receiver", one.receiver},
            {"senders", array(one.senders)},
            {"basis", one.basis == Link::Basis::counts ? "counts" : "timing"}};
  };
  const auto rank = [&](PortId id) {
    return about_port(report.ports[id].info, {{"time_lost_ns", report.ports[id].time_lost_ns}});
  };
  const auto finding = [&](const Finding& one) { return finding_json(one, report); };
  const auto port = [&](const PortSummary& one) { return port_json(one, report.job); };
  const auto step = [&](const steps::Step& one) { return step_json(one, report); };
  const Coverage coverage = coverage_of(report);
  Json parameters = Json::object();
  for (const ParameterValue& one : values_of(report.parameters)) parameters.emplace(one.name, one.value);
  return Document()
      .add({{"simulated", report.simulated}, {"start_ns", report.start_ns}, {"end_ns", report.end_ns}})
      .add("triggers", report.triggers, trigger_json)
      .add("findings", report.findings, finding)
      .add("episodes", report.episodes, episode)
      .add({{"episodes_omitted", report.episodes_omitted}})
      .add("ports", report.ports, port)
      .add({{"job", job_json(report.job)}})
      .add("steps", report.job.steps, step)
      .add("links", report.links, link)
      .add("ranking", report.ranking, rank)
      .add({{"clock_error_ns", report.clock_error_ns},
            {"caveats", notes_of(report)},
            {"examined", coverage.examined},
            {"not_examined", coverage.not_examined},
            {"parameters", parameters}})
      .finish();
}

}  // namespace rdmascope::explain
