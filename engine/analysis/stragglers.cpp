#include "engine/analysis/stragglers.h"

#include <algorithm>

#include "engine/analysis/symptoms.h"
#include "engine/steps/median.h"
#include "engine/steps/steps.h"

namespace rdmascope::analysis {
namespace {

using steps::Delay;

bool slows_traffic(Cause kind) {
  return kind != Cause::late_host && kind != Cause::slow_sender && kind != Cause::config_mismatch &&
         kind != Cause::link_down && kind != Cause::overheating;
}

bool concerns(const Finding& finding, PortId id) {
  return std::ranges::count(finding.ports, id) + std::ranges::count(finding.held_back, id) != 0;
}

/// Whether the port was congested or lost packets in a good part of the steps in which it was slow.
bool suffered(const Report& report, const Delay& delay, PortId id) {
  // The least episodes of a large fleet are in no list.
  if (report.episodes_omitted > 0) return report.ports[id].congested_ns >= delay.cost_ns / 3;
  std::vector<Span> spans;
  for (const Episode& episode : report.episodes) {
    if (episode.port_id == id && episode.symptom != Symptom::dip) spans.push_back({episode.start_ns, episode.end_ns});
  }
  const auto hit = std::ranges::count_if(delay.steps, [&](std::size_t i) {
    const Span step{report.job.steps[i].start_ns, report.job.steps[i].end_ns};
    return std::ranges::any_of(spans, [&](const Span& span) { return span.overlap(step) > 0; });
  });
  return 3 * static_cast<std::size_t>(hit) >= delay.steps.size();
}

/// Whether a condition can have held in a good part of the slow steps. A few stray errors cannot slow many steps.
bool lasts_through(const Finding& finding, const Delay& delay) {
  if (finding.counts.empty()) return finding.episodes.empty();
  return std::ranges::any_of(finding.counts, [&](const Count& count) {
    return !definition(count.signal).is_error() || 3 * count.total >= static_cast<double>(delay.steps.size());
  });
}

/// Whether the fabric held the port back by less than it did its peers, or too little to matter.
bool is_spared(const Report& report, PortId id) {
  std::vector<PortId> peers;
  for (PortId other = 0; other < report.ports.size(); ++other) {
    if (report.job.ports[other].rail == report.job.ports[id].rail) peers.push_back(other);
  }
  const auto cnps = [&](PortId one) {
    return report.ports[one].per_gigabyte(Signal::cnp_handled, Signal::tx_bytes).value_or(0);
  };
  const auto paused = [&](PortId one) { return report.ports[one].totals[Signal::pause_rx_duration].per_second(); };
  const double few = report.parameters.light_marks * 1e9 / kPacketBytes;
  return cnps(id) <= std::max(few, steps::median(peers, cnps) / 2) &&
         paused(id) <= std::max(report.parameters.pause_share, steps::median(peers, paused) / 2);
}

/// The finding that accounts for a port's sending slowly. Nothing in the network makes a host start late.
Finding* explanation_of(const Delay& delay, const Report& report, std::vector<Finding>& findings) {
  if (delay.lag == steps::Lag::late) return nullptr;
  const PortId id = delay.ports.front();
  const auto first = [&](auto predicate) {
    const auto found = std::ranges::find_if(findings, predicate);
    return found == findings.end() ? nullptr : &*found;
  };
  const auto on_rail = [&](const Finding& one) {
    return one.severity > Severity::info && slows_traffic(one.kind) && one.kind != Cause::background &&
           report.job.ports[one.ports.front()].rail == report.job.ports[id].rail;
  };
  if (delay.scope == Delay::Scope::rail_unknown) return first(on_rail);

  const bool congested = suffered(report, delay, id);
  Finding* cause = first([&](const Finding& one) {
    if (!slows_traffic(one.kind) || !concerns(one, id)) return false;
    if (one.severity > Severity::info) return congested || lasts_through(one, delay);
    return congested && !(delay.capped() && is_spared(report, id));
  });
  if (cause == nullptr || cause->kind != Cause::loss) return cause;
  // A sender loses the packets that the link of its receiver damages.
  Finding* link = first([&](const Finding& one) {
    return one.kind == Cause::link_errors && on_rail(one) &&
           (concerns(*cause, one.ports.front()) || delay.scope == Delay::Scope::rail);
  });
  return link != nullptr ? link : cause;
}

}  // namespace

void add_stragglers(Report& report, std::vector<Finding>& findings) {
  std::vector<steps::Port> ports;
  for (const PortSummary& port : report.ports) ports.push_back({&port.info, &port.sent});
  report.job = steps::find_job(ports, report.parameters.straggler_lag, report.clock_error_ns);
  for (PortSummary& port : report.ports) port.sent = {};

  for (std::size_t i = 0; i < report.job.delays.size(); ++i) {
    const Delay& delay = report.job.delays[i];
    const bool costly = delay.cost >= report.parameters.straggler_cost;
    if (Finding* cause = explanation_of(delay, report, findings)) {
      cause->delay = cause->delay.value_or(i);
      continue;
    }
    // The kernel's estimate of a clock's error is no bound.
    const bool may_be_clock =
        delay.like_clock_offset && (!report.clock_error_ns || delay.delay_ns <= 2 * *report.clock_error_ns);
    findings.push_back({.kind = delay.lag == steps::Lag::late ? Cause::late_host : Cause::slow_sender,
                        .severity = costly && !may_be_clock ? Severity::warning : Severity::info,
                        .ports = delay.ports,
                        .share = delay.cost,
                        .delay = i});
  }
}

}  // namespace rdmascope::analysis
