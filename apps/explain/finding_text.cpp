#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "apps/explain/health_text.h"
#include "apps/explain/steps_text.h"
#include "engine/analysis/peers.h"
#include "engine/analysis/symptoms.h"
#include "engine/base/quantity.h"

namespace rdmascope::explain {
namespace {

using namespace analysis;

std::string labels_of(std::span<const PortId> ports, const Report& report) {
  std::vector<std::string> labels;
  for (const PortId id : ports) labels.push_back(port_label(report.ports[id].info));
  return some_of(labels);
}

/// "5,997 ACK timeouts (300 a second) in 20 s."
std::string totals_in_words(const Finding& finding) {
  std::vector<std::string> totals;
  const double seconds = to_seconds(finding.window_ns);
  for (const Count& count : finding.counts) {
    std::string& words = totals.emplace_back(amount_in_words(count.signal, count.total));
    if (count.signal == Signal::link_down)
      words = "The link went down " + (count.total > 1 ? plural(std::llround(count.total), "time") : "once");
    if (seconds <= 0 || count.signal == Signal::link_down) continue;
    if (definition(count.signal).unit == Unit::seconds) {
      words += fmt::format(" ({} of the time)", percent(std::min(1.0, count.total / seconds)));
    } else if (count.total >= seconds && count.total > 1) {
      words += fmt::format(" ({} a second)", with_commas(count.total / seconds));
    }
  }
  return listed(totals) + (seconds > 0 ? " in " + format_duration(finding.window_ns) + "." : ".");
}

std::string flaps_in_words(const PortSummary& port) {
  std::vector<std::string> times;
  for (const Span& flap : port.flaps)
    times.push_back(format_time(flap.end_ns).substr(times.empty() ? 0 : 11, times.empty() ? 23 : 12));
  if (times.empty()) return "";
  const Nanos sample = port.info.signals[Signal::link_down].resolution_ns;
  return fmt::format("That was {}at {}, or up to {} earlier.",
                     port.totals[Signal::link_down].amount > static_cast<double>(times.size()) ? "first " : "",
                     listed(times), format_duration(sample));
}

std::vector<std::string> background_in_words(const Finding& finding, const Report& report) {
  std::vector<double> ratios;
  double paused = 0;
  for (const PortId id : finding.ports) {
    const PortSummary& port = report.ports[id];
    const Signal marks = port.info.has(Signal::ecn_marked_rx) ? Signal::ecn_marked_rx : Signal::cnp_sent;
    if (const auto ratio = port.per_gigabyte(marks, Signal::rx_bytes)) ratios.push_back(*ratio);
    paused = std::max(paused, port.totals[Signal::pause_rx_duration].per_second());
  }
  std::ranges::sort(ratios);
  return {fmt::format("{} on {}, many of them at the same moments.", plural(finding.episodes.size(), "episode"),
                      plural(finding.ports.size(), "port")),
          ratios.empty() ? ""
                         : fmt::format("For each gigabyte received, the ports had from {} to {} marks.",
                                       with_commas(ratios.front()), with_commas(ratios.back())),
          paused > 0
              ? fmt::format("The switches paused a port for at most {} of the time.", percent(std::min(paused, 1.0)))
              : ""};
}

/// For the findings that rest on all hosts together, and not on one episode.
std::vector<std::string> fleet_in_words(const Finding& finding, const Report& report) {
  const PortSummary& port = report.ports[finding.ports.front()];
  if (finding.kind == Cause::background) return background_in_words(finding, report);
  if (finding.peers == PeerEvidence::idle_receivers) {
    return {
        fmt::format("{} of all marks came on many of the packets of receivers whose own links were nearly idle, so a "
                    "link on the way "
                    "carries far less than it is asked to. Counters at the hosts cannot say which.",
                    percent(finding.share))};
  }
  const double marks = port.totals[Signal::ecn_marked_rx].amount;
  return {fmt::format("The switches paused {} that had hardly a CNP, and no recorded host sent pauses.",
                      plural(finding.held_back.size(), "sender")),
          marks > 0 ? fmt::format("This port alone was marked, with {}.", amount_in_words(Signal::ecn_marked_rx, marks))
                    : fmt::format("Meanwhile this port received at its line rate of {}, without a mark.",
                                  format_bps(static_cast<double>(port.info.rate_bps))),
          "So PFC acted before ECN did. If the pauses began at a host that was not recorded, this port only shared "
          "their path."};
}

Explanation describe_counts(const Finding& condition, const PortInfo& port) {
  Explanation text = describe(condition.kind);
  const auto only = [&](auto predicate) {
    return !condition.counts.empty() && std::ranges::all_of(condition.counts, predicate, &Count::signal);
  };
  if (condition.kind == Cause::receiver_not_ready && only([](Signal one) { return one != Signal::out_of_buffer; })) {
    text.headline = "a peer's application had no receive buffer ready";
  } else if (condition.kind == Cause::loss &&
             only([](Signal one) { return definition(one).topic == Topic::discard; })) {
    text.headline = "the port discarded packets, which need not have been RDMA's";
  } else if (condition.kind == Cause::loss && only([](Signal one) { return one == Signal::out_of_sequence; })) {
    text.headline = "packets were lost, or came out of order";
  }
  if (!condition.counts.empty()) text.evidence.push_back(totals_in_words(condition));
  if (const auto* first = condition.counts.empty() ? nullptr : &port.signals[condition.counts[0].signal];
      first != nullptr && first->members > 1) {
    const bool time = definition(condition.counts[0].signal).unit == Unit::seconds;
    text.evidence.push_back(
        fmt::format("That is {} of the bond's {} members.", time ? "the worst" : "the sum", first->members));
  }
  return text;
}

}  // namespace

Explanation describe(const Finding& condition, const PortInfo& port) {
  Explanation text = describe_counts(condition, port);
  add_health(text, condition, port);
  return text;
}

Explanation describe(const Finding& finding, const Report& report) {
  const PortSummary& port = report.ports[finding.ports.front()];
  Explanation text = describe_counts(finding, port.info);
  const bool of_fleet = finding.kind == Cause::background || finding.peers == PeerEvidence::idle_receivers ||
                        finding.peers == PeerEvidence::paused_senders;
  if (of_fleet) {
    text.evidence = fleet_in_words(finding, report);
    if (finding.peers == PeerEvidence::paused_senders) {
      text.headline = "most likely, " + text.headline;
      text.advice += " Check that the switches mark with ECN before PFC pauses.";
    }
  } else if (!finding.episodes.empty()) {
    const Episode& worst = report.episodes[finding.episodes.front()];
    Explanation of_episode = describe(worst, report.ports[worst.port_id].info);
    // An episode that holds the whole total would only say it again.
    const bool repeats = !finding.counts.empty() &&
                         worst.total(finding.counts[0].signal) >= 0.99 * finding.counts[0].total &&
                         !worst.find(finding.counts[0].signal)->coarse;
    if (finding.counts.empty()) text = {of_episode.headline, {}, of_episode.advice};
    if (!finding.counts.empty() && !repeats) of_episode.evidence[0].insert(0, "In the worst episode: ");
    text.evidence.insert(text.evidence.end(), of_episode.evidence.begin() + (repeats ? 1 : 0),
                         of_episode.evidence.end());
  }
  add_health(text, finding, port.info);
  if (finding.kind == Cause::link_flap) text.evidence.push_back(flaps_in_words(port));
  if (finding.episodes.empty() && !finding.candidates.empty())
    text.evidence.push_back("The cause may be " + either(finding.candidates) + ".");
  const bool straggler = finding.kind == Cause::late_host || finding.kind == Cause::slow_sender;
  if (finding.ports.size() > 1 && finding.kind != Cause::background && !straggler) {
    const std::span others = std::span(finding.ports).subspan(1);
    const PortInfo& second = report.ports[others.front()].info;
    const bool one_link = !port.info.link.empty() && second.link == port.info.link && second.host == port.info.host;
    const bool together = finding.kind == Cause::fabric_congestion && !of_fleet;
    const bool split = !finding.differences.empty() && !finding.differences.front().odd;
    text.evidence.push_back(fmt::format("{}: {}.",
                                        split      ? "The others"
                                        : one_link ? "Also on this link"
                                        : together ? "Marked at the same moments, so probably behind the same link"
                                                   : "Likewise",
                                        labels_of(others, report)));
  }
  if (!finding.counts.empty() && is_widespread(finding.ports, report))
    text.evidence.emplace_back("Most hosts have this, so look first at what they share.");
  add_delay(text, finding, report);
  std::erase(text.evidence, "");
  return text;
}

std::string peers_of(const Finding& finding, const Report& report) {
  if (finding.held_back.empty() || finding.kind == Cause::background) return "";
  const std::set<std::size_t> own(finding.episodes.begin(), finding.episodes.end());
  std::size_t ties = 0;
  std::size_t counted = 0;
  std::map<PortId, Cause> causes;
  for (const Link& link : report.links) {
    if (!own.contains(link.receiver)) continue;
    ++ties;
    counted += link.basis == Link::Basis::counts ? 1 : 0;
    for (const std::size_t i : link.senders) causes.try_emplace(report.episodes[i].port_id, report.episodes[i].cause);
  }
  std::vector<std::string> names;
  for (const PortId id : finding.held_back) {
    names.push_back(fmt::format("{} ({})", port_label(report.ports[id].info),
                                to_string(causes.contains(id) ? causes.at(id) : Cause::pfc_victim)));
  }
  return fmt::format("Held back at that moment: {}. {}", some_of(names),
                     2 * counted > ties ? "The counts at both ends agree, so this connection is certain."
                                        : "Only the timing connects them to this port, which is no proof.");
}

std::string verdict_of(const Report& report) {
  const std::size_t episodes = report.episodes.size() + report.episodes_omitted;
  const std::string ports = plural(report.ports.size(), "port");
  if (episodes == 0)
    return (report.findings.empty() ? "Nothing found" : plural(report.findings.size(), "finding")) + " on " + ports;
  const std::string some =
      report.ranking.size() == report.ports.size() ? "" : fmt::format("{} of ", report.ranking.size());
  return fmt::format("{} on {}{}", plural(episodes, "episode"), some, ports);
}

}  // namespace rdmascope::explain
