#include "apps/explain/steps_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/base/quantity.h"

namespace rdmascope::explain {
namespace {

using namespace analysis;
using steps::Delay;
using steps::Job;
using steps::Standing;

std::set<std::string> hosts_in_job(const Report& report) {
  std::set<std::string> hosts;
  for (PortId id = 0; id < report.job.ports.size(); ++id) {
    if (report.job.ports[id].role != Standing::Role::outside) hosts.insert(report.ports[id].info.host);
  }
  return hosts;
}

/// A host that hangs, or whose clock is far off, would otherwise pass for one that keeps up.
std::string absent_in_words(const Report& report) {
  std::set<std::string> seen = hosts_in_job(report);
  std::vector<std::string> absent;
  for (const PortSummary& port : report.ports) {
    if (seen.insert(port.info.host).second) absent.push_back(port.info.host);
  }
  if (absent.empty()) return "";
  return "Not seen to take part: " + some_of(absent) + ". ";
}

/// How many of a delay's ports are on the host of its first.
std::size_t ports_on_host(const Delay& delay, const Report& report) {
  const auto host_of = [&](PortId id) -> const std::string& { return report.ports[id].info.host; };
  return static_cast<std::size_t>(std::ranges::count(delay.ports, host_of(delay.ports.front()), host_of));
}

bool is_straggler(const Finding& finding) {
  return finding.delay && (finding.kind == Cause::late_host || finding.kind == Cause::slow_sender);
}

std::string comparison_in_words(const Report& report) {
  const Job& job = report.job;
  if (job.comparison == Job::Comparison::no_peers)
    return "No port has a peer to be compared with; analyze the job's other hosts together with this one.";
  if (job.comparison == Job::Comparison::unequal_work)
    return "The ports send unequal amounts in a step, so the comparison for stragglers does not apply.";
  std::vector<std::string> unequal;
  for (PortId id = 0; id < job.ports.size(); ++id) {
    if (job.ports[id].role == Standing::Role::unequal) unequal.push_back(port_label(report.ports[id].info));
  }
  std::string words = job.delays.empty() ? "No port stands out from its peers step after step. " : "";
  if (hosts_in_job(report).size() == 1) words += "A late host shows only beside the job's other hosts. ";
  if (!unequal.empty())
    words += "The comparison does not apply to " + some_of(unequal) + ", whose bytes in a step are unlike the peers'.";
  return words;
}

std::string clocks_in_words(const Delay& delay, const Report& report) {
  if (hosts_in_job(report).size() == 1) return "";
  const std::string error = report.clock_error_ns ? format_duration(*report.clock_error_ns) : "";
  const std::string check = delay.clocks == steps::ClockCheck::unknown
                                ? "The clocks' error is unknown"
                                : fmt::format("That is {} the clocks' error of {}",
                                              delay.clocks == steps::ClockCheck::beyond ? "beyond" : "within", error);
  if (delay.like_clock_offset)
    return check + ". It also ended those steps that much later, just as if its clock were ahead.";
  return check + (delay.clocks == steps::ClockCheck::beyond
                      ? "."
                      : ", but a clock that is off would shift the start and the end of every step alike.");
}

/// Who was behind, by how much and how often.
std::string lag_in_words(const Delay& delay, const Finding& finding, const Report& report) {
  const Job& job = report.job;
  const PortId id = delay.ports.front();
  const std::string by = format_duration(delay.delay_ns);
  const std::string often = fmt::format("in {} of {}", with_commas(static_cast<double>(delay.steps.size())),
                                        plural(job.steps.size(), "step"));
  const std::size_t count = ports_on_host(delay, report);
  const std::string port = is_straggler(finding) && count > 1 ? fmt::format("On {} ports, this host", count)
                           : id == finding.ports.front() && finding.kind != Cause::background
                               ? "This port"
                               : port_label(report.ports[id].info);
  const std::string_view peers = hosts_in_job(report).size() == 1 ? "its host's other rails" : "its peers";
  const std::string& rail = job.rails[job.ports[id].rail];
  if (delay.lag == steps::Lag::late) {
    return fmt::format("{} started {} after {} {}.{}", port, by, peers, often,
                       delay.scope == Delay::Scope::rail ? " All of rail " + rail + " waited for it." : "");
  }
  if (delay.scope == Delay::Scope::ports) return fmt::format("{} fell {} behind {} {}.", port, by, peers, often);
  return fmt::format(
      "Rail {} took {} longer than the other rails {}, on most of its hosts. {}", rail, by, often,
      delay.scope == Delay::Scope::rail ? port + " held it back." : "No port of it stands out by its bytes.");
}

}  // namespace

std::string_view kind_of(steps::Lag lag) {
  return to_string(lag == steps::Lag::late ? Cause::late_host : Cause::slow_sender);
}

std::string steps_in_words(const Report& report) {
  const Job& job = report.job;
  if (job.steps.empty()) {
    Nanos sample = 0;
    for (const PortSummary& port : report.ports)
      sample = std::max(sample, port.info.signals[Signal::tx_bytes].resolution_ns);
    return fmt::format("None: no period shows in samples of {}, so no straggler was looked for.",
                       format_duration(sample));
  }
  std::set<std::size_t> rails;
  for (const Standing& standing : job.ports) {
    if (standing.role != Standing::Role::outside) rails.insert(standing.rail);
  }
  return fmt::format(
      "{} on {} and {}: {} of communication every {}. {}{}{}", plural(job.steps.size(), "step"),
      plural(hosts_in_job(report).size(), "host"), plural(rails.size(), "rail"), format_duration(job.step_time_ns),
      format_duration(job.step_period_ns),
      job.sampled ? "They are a sample from all over the recording; a higher max_bursts keeps more. " : "",
      absent_in_words(report), comparison_in_words(report));
}

std::string place_of(const Finding& finding, const Report& report) {
  if (finding.kind == Cause::background) return plural(finding.ports.size(), "port");
  const PortInfo& port = report.ports[finding.ports.front()].info;
  if (!is_straggler(finding)) return port_label(port);
  const Delay& delay = report.job.delays[finding.delay.value_or(0)];
  if (delay.scope == Delay::Scope::rail_unknown) return "rail " + report.job.rails[report.job.ports[port.id].rail];
  const bool of_host = delay.scope == Delay::Scope::ports && ports_on_host(delay, report) > 1 && !port.host.empty();
  return of_host ? port.host : port_label(port);
}

void add_delay(Explanation& text, const Finding& finding, const Report& report) {
  if (!finding.delay) return;
  const Delay& delay = report.job.delays[*finding.delay];
  text.evidence.push_back(lag_in_words(delay, finding, report));
  if (delay.lag == steps::Lag::late) {
    text.evidence.push_back(clocks_in_words(delay, report));
  } else if (delay.capped() && delay.scope != Delay::Scope::rail_unknown) {
    text.evidence.push_back(fmt::format("It sent at {} at most, where its peers reached {}.",
                                        format_bps(delay.peak_bps), format_bps(delay.peers_peak_bps)));
  }
  text.evidence.push_back(
      fmt::format("{} about {}, {} of its time.",
                  delay.like_clock_offset ? "If it is late, that cost the job" : "That cost the job",
                  format_duration(delay.cost_ns), percent(delay.cost)));
  const std::string& host = report.ports[delay.ports.front()].info.host;
  const bool whole_rail = delay.scope == Delay::Scope::rail_unknown;
  std::vector<std::string> others;
  for (const PortId id : delay.ports) {
    if (report.ports[id].info.host != host) others.push_back(port_label(report.ports[id].info));
  }
  if (!others.empty() && !whole_rail) text.evidence.push_back("Likewise, in those steps: " + some_of(others) + ".");
  if (!is_straggler(finding)) return;

  if (delay.like_clock_offset) {
    text.headline = "this host starts its steps late, or its clock is ahead";
    text.advice.insert(0, "Check its clock first. ");
  } else if (whole_rail || (finding.kind == Cause::slow_sender && hosts_in_job(report).size() == 1)) {
    text.headline = "this rail is slower than the others, and what holds it back may be on any host";
    text.advice = whole_rail ? "Look at this rail's switches, and at any of its ports that were not recorded. A "
                               "shorter period may show the one port that never sends at full speed."
                             : "Analyze the job's other hosts together with this one.";
  } else if (delay.scope == Delay::Scope::rail && finding.kind == Cause::slow_sender) {
    text.headline = "this port sends slowly, and holds back its whole rail";
  } else if (finding.kind == Cause::slow_sender && ports_on_host(delay, report) > 1) {
    text.headline = "this host sends more slowly than its peers, and the others wait for it";
  }
}

}  // namespace rdmascope::explain
