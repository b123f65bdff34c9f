#include "apps/explain/report_json.h"

#include "apps/explain/explain.h"
#include "apps/explain/owner_text.h"
#include "apps/explain/parameters.h"
#include "apps/explain/steps_json.h"
#include "apps/explain/triggers.h"
#include "engine/base/text.h"

namespace rdmascope::explain {
namespace {

using namespace analysis;
using namespace json;

Json causes_json(const std::vector<Cause>& causes) {
  return array(causes, [](Cause cause) { return to_string(cause); });
}

Json episode_json(const Episode& episode, const PortInfo& port) {
  Members counts;
  for (const Count& count : episode.counts) {
    counts.emplace_back(to_string(count.signal), object({{"total", count.total},
                                                         {"peak_per_second", count.peak_per_second},
                                                         {"resolution_ns", count.resolution_ns},
                                                         {"coarse", count.coarse}}));
  }
  const Throughput& throughput = episode.throughput;
  const Explanation text = describe(episode, port);
  const LinkLoad& load = episode.load;
  const bool loaded = load.state != LinkLoad::State::unmeasured && port.rate_bps != 0;
  return about_port(port,
                    {{"start_ns", episode.start_ns},
                     {"end_ns", episode.end_ns},
                     {"cause", to_string(episode.cause)},
                     {"evidence", join(text.evidence, " ")},
                     {"headline", text.headline},
                     {"advice", text.advice},
                     {"candidates", causes_json(episode.candidates)},
                     {"missing", array(episode.missing)},
                     {"period_needed_ns", episode.period_needed_ns != 0 ? Json(episode.period_needed_ns) : Json()},
                     {"near_threshold", episode.near_threshold || episode.weak},
                     {"link_load", loaded ? Json(load.bps / load.line_bps) : Json()},
                     {"unobserved_ns", episode.unobserved_ns},
                     {"direction", to_string(episode.direction)},
                     {"resolution_ns", episode.resolution_ns},
                     {"shorter_than_sample", episode.shorter_than_sample},
                     {"start_unseen", episode.start_unseen},
                     {"ongoing", episode.ongoing},
                     {"counts", object(counts)},
                     {"throughput", object({{"before_bps", throughput.before_bps},
                                            {"during_bps", throughput.during_bps},
                                            {"lowest_bps", throughput.lowest_bps},
                                            {"dip", throughput.dip},
                                            {"recovery_ns", throughput.recovery_ns}})},
                     {"time_lost_ns", episode.time_lost_ns},
                     {"owners", owners_json(episode)},
                     {"simulated", port.simulated}});
}

Json traffic_json(const std::optional<TrafficSummary>& traffic, bool rate_known) {
  if (!traffic) return {};
  const auto lengths = [&](const Lengths& of) {
    const auto known = [&](Nanos length) { return of.count > 0 ? Json(length) : Json(); };
    return !rate_known ? Json()
                       : object({{"count", of.count},
                                 {"p50_ns", known(of.p50_ns)},
                                 {"p99_ns", known(of.p99_ns)},
                                 {"longest_ns", known(of.longest_ns)}});
  };
  return object({{"bytes", traffic->bytes},
                 {"mean_bps", traffic->mean_bps},
                 {"p50_bps", traffic->p50_bps},
                 {"p90_bps", traffic->p90_bps},
                 {"p99_bps", traffic->p99_bps},
                 {"peak_bps", traffic->peak_bps},
                 {"peak_at_ns", traffic->peak_at_ns != 0 ? Json(traffic->peak_at_ns) : Json()},
                 {"peak_1s_bps", traffic->peak_1s_bps},
                 {"bursts", lengths(traffic->bursts)},
                 {"gaps", lengths(traffic->gaps)}});
}

Json port_json(const PortSummary& port, const steps::Job& job) {
  const PortInfo& info = port.info;
  Members signals;
  for (const SignalDef& def : kSignals) {
    const rate::SignalSource& source = info.signals[def.signal];
    if (!source.present) continue;
    signals.emplace_back(to_string(def.signal), object({{"total", port.totals[def.signal].value()},
                                                        {"role", source.role},
                                                        {"resolution_ns", source.resolution_ns},
                                                        {"stale", source.stale},
                                                        {"whole_link", !source.owner.empty()}}));
  }
  const auto paused = [&](Signal signal) {
    return port.totals[signal].value() ? Json(rate::to_nanos(port.totals[signal].amount)) : Json();
  };
  const rate::Faults& faults = info.faults;
  return about_port(info, {{"rate_bps", info.rate_bps != 0 ? Json(info.rate_bps) : Json()},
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
                           {"health", object(health_members(info))},
                           {"job", standing_json(job, info.id)},
                           {"signals", object(signals)},
                           {"faults", object({{"lost", faults.lost},
                                              {"late", faults.late},
                                              {"missed", faults.missed},
                                              {"repeated", faults.repeated},
                                              {"resets", faults.resets},
                                              {"missing", faults.missing},
                                              {"saturated", faults.saturated},
                                              {"uncertain", faults.uncertain},
                                              {"clock_steps", faults.clock_steps}})},
                           {"simulated", info.simulated}});
}

Json difference_json(const Difference& one) {
  return object({{"setting", one.setting},
                 {"value", one.value},
                 {"usual", one.usual},
                 {"agreeing", one.agreeing},
                 {"compared", one.compared},
                 {"among", std::string_view(one.among == Difference::Among::rails ? "rails" : "hosts")}});
}

}  // namespace

Json about_port(const PortInfo& port, const Members& more) {
  Members members{{"host", port.host}, {"device", port.device}, {"port", port.port}, {"port_name", port.name}};
  members.insert(members.end(), more.begin(), more.end());
  return object(members);
}

Json finding_json(const Finding& finding, const Report& report) {
  const Explanation text = describe(finding, report);
  const auto port = [&](PortId id) { return about_port(report.ports[id].info, {}); };
  const std::string peers = peers_of(finding, report);
  Members counts;
  for (const Count& count : finding.counts) {
    const double rate = count.total / to_seconds(finding.window_ns);
    counts.emplace_back(to_string(count.signal), object({{"total", count.total}, {"per_second", rate}}));
  }
  const std::vector<Span> flaps =
      finding.kind == Cause::link_flap ? report.ports[finding.ports[0]].flaps : std::vector<Span>{};
  return object({{"kind", to_string(finding.kind)},
                 {"severity", to_string(finding.severity)},
                 {"ports", array(finding.ports, port)},
                 {"headline", text.headline},
                 {"evidence", join(text.evidence, " ") + (peers.empty() ? "" : " ") + peers},
                 {"advice", text.advice},
                 {"candidates", causes_json(finding.candidates)},
                 {"held_back", array(finding.held_back, port)},
                 {"counts", object(counts)},
                 {"delay", delay_json(finding, report)},
                 {"differences", array(finding.differences, difference_json)},
                 {"times_ns", array(flaps, [](const Span& flap) { return flap.end_ns; })},
                 {"episodes", array(finding.episodes)}});
}

std::string to_json(const Report& report) {
  const auto episode = [&](const Episode& one) { return episode_json(one, report.ports[one.port_id].info); };
  const auto link = [](const Link& one) {
    return object({{"receiver", one.receiver},
                   {"senders", array(one.senders)},
                   {"basis", std::string_view(one.basis == Link::Basis::counts ? "counts" : "timing")}});
  };
  const auto rank = [&](PortId id) {
    return about_port(report.ports[id].info, {{"time_lost_ns", report.ports[id].time_lost_ns}});
  };
  Members members{{"simulated", report.simulated}, {"start_ns", report.start_ns}, {"end_ns", report.end_ns}};
  const auto finding = [&](const Finding& one) { return finding_json(one, report); };
  members.emplace_back("triggers", array(report.triggers, trigger_json, ",\n  "));
  members.emplace_back("findings", array(report.findings, finding, ",\n  "));
  members.emplace_back("episodes", array(report.episodes, episode, ",\n  "));
  members.emplace_back("episodes_omitted", report.episodes_omitted);
  const auto port = [&](const PortSummary& one) { return port_json(one, report.job); };
  members.emplace_back("ports", array(report.ports, port, ",\n  "));
  members.emplace_back("job", job_json(report.job));
  members.emplace_back("steps", steps_json(report));
  members.emplace_back("links", array(report.links, link));
  members.emplace_back("ranking", array(report.ranking, rank, ",\n  "));
  members.emplace_back("clock_error_ns", report.clock_error_ns);
  members.emplace_back("caveats", array(notes_of(report), {}, ",\n  "));
  const Coverage coverage = coverage_of(report);
  members.emplace_back("examined", array(coverage.examined));
  members.emplace_back("not_examined", array(coverage.not_examined));
  Members parameters;
  for (const ParameterValue& one : values_of(report.parameters)) parameters.emplace_back(one.name, one.value);
  members.emplace_back("parameters", object(parameters));
  return std::move(object(members, ",\n ").text += '\n');
}

}  // namespace rdmascope::explain
