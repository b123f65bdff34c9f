#include "engine/analysis/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/analysis/wording.h"
#include "engine/base/quantity.h"

namespace rdmascope::analysis {
namespace {

/// With clocks further apart than this, being at the same moment means nothing.
constexpr Nanos kMostSlack = 100 * kMillisecond;
constexpr std::size_t kMostPortsNamed = 3;

bool can_hold_back(const Episode& receiver, const Episode& sender) {
  if (receiver.port_id == sender.port_id) return false;
  const auto is_error = [](Cause cause) { return cause == Cause::loss || cause == Cause::receiver_not_ready; };
  return is_error(receiver.cause) || sender.cause == Cause::receiver_not_ready ? receiver.cause == sender.cause : true;
}

/// Ties each sender's episode to the receiver's that matches it best in time.
std::vector<Link> link_episodes(const std::vector<Episode>& episodes, Nanos clock_error) {
  const auto slack = [&](const Episode& episode) {
    return std::min(clock_error, kMostSlack) / 2 + episode.resolution_ns;
  };
  std::vector<std::size_t> by_start(episodes.size());
  for (std::size_t i = 0; i < episodes.size(); ++i) by_start[i] = i;
  std::ranges::sort(by_start, {}, [&](std::size_t i) { return episodes[i].start_ns - slack(episodes[i]); });

  std::map<std::size_t, std::pair<double, std::size_t>> best;  // By sender: the fit, and the receiver.
  std::array<std::vector<std::size_t>, 2> under_way;           // By direction.
  for (const std::size_t i : by_start) {
    const bool receives = episodes[i].direction == Direction::rx;
    std::vector<std::size_t>& others = under_way[receives ? 1 : 0];
    std::erase_if(others, [&](std::size_t other) {
      return episodes[other].end_ns + slack(episodes[other]) < episodes[i].start_ns - slack(episodes[i]);
    });
    for (const std::size_t other : others) {
      const auto [rx, tx] = receives ? std::pair(i, other) : std::pair(other, i);
      const Episode& receiver = episodes[rx];
      const Episode& sender = episodes[tx];
      if (!can_hold_back(receiver, sender)) continue;
      const Nanos shared = std::min(receiver.end_ns, sender.end_ns) - std::max(receiver.start_ns, sender.start_ns);
      const Nanos both = std::max(receiver.end_ns, sender.end_ns) - std::min(receiver.start_ns, sender.start_ns);
      const std::pair fit(static_cast<double>(shared) / static_cast<double>(both), rx);
      auto& kept = best.try_emplace(tx, fit).first->second;
      kept = std::max(kept, fit);
    }
    under_way[receives ? 0 : 1].push_back(i);
  }
  std::map<std::size_t, std::vector<std::size_t>> senders;
  for (const auto& [sender, fit] : best) senders[fit.second].push_back(sender);
  std::vector<Link> links;
  for (auto& [receiver, tied] : senders) links.push_back({receiver, std::move(tied)});
  return links;
}

std::string some_of(std::vector<std::string> names) {
  if (names.size() > kMostPortsNamed + 1) {
    const std::size_t more = names.size() - kMostPortsNamed;
    names.resize(kMostPortsNamed);
    names.push_back(fmt::format("{} more", more));
  }
  return listed(names);
}

void compare_clocks(Report& report, const ClockErrors& clocks) {
  std::set<std::string> hosts;
  for (const PortSummary& port : report.ports) hosts.insert(port.info.host);
  if (hosts.size() < 2) return;
  std::vector<std::string> unknown;
  std::vector<Nanos> errors;
  for (const std::string& host : hosts) {
    const auto clock = clocks.find(host);
    if (clock != clocks.end() && clock->second) {
      errors.push_back(*clock->second);
    } else {
      unknown.push_back(host.empty() ? "a host without a name" : host);
    }
  }
  if (unknown.empty()) {
    std::ranges::sort(errors, std::greater{});
    report.clock_error_ns = errors[0] + errors[1];
  } else {
    report.caveats.push_back("The clock error of " + some_of(unknown) +
                             " is unknown or unsynchronised, so ties between hosts may be wrong or missed.");
  }
}

std::vector<std::string> caveats_of(const PortSummary& port) {
  const PortInfo& info = port.info;
  std::vector<std::string> caveats;
  if (info.rate_bps == 0 && (port.rx || port.tx)) {
    caveats.emplace_back("the line rate is unknown, so incast cannot be named nor bursts measured; give --line-rate");
  }
  const double sustained = std::max(port.rx ? port.rx->p99_bps : 0, port.tx ? port.tx->p99_bps : 0);
  if (info.rate_bps != 0 && sustained > 1.1 * static_cast<double>(info.rate_bps)) {
    caveats.push_back("it carried more than its line rate of " + format_bps(static_cast<double>(info.rate_bps)) +
                      ", as a bond does; give the true rate with --line-rate");
  }
  std::map<std::string, std::vector<std::string>> stale;
  std::vector<std::string> unread;
  bool watched = false;
  for (const SignalDef& def : kSignals) {
    const SignalSource& source = info.signals[def.signal];
    if (source.stale) stale[format_duration(source.resolution_ns)].push_back(source.role);
    if (source.present && !port.totals[def.signal] && info.frames > 1) unread.push_back(source.role);
    watched |= port.totals[def.signal] && std::ranges::find(kWatches, def.signal, &Watch::signal) != kWatches.end();
  }
  for (const auto& [refresh, roles] : stale) {
    caveats.push_back(listed(roles) + " changed only every " + refresh + ", so nothing shorter can be seen there");
  }
  if (!unread.empty())
    caveats.push_back("no rate is known for " + listed(unread) + ": missing or saturated throughout");
  if (info.frames < 2) caveats.emplace_back("a rate takes two samples, and there are fewer");
  if (info.frames > 1 && !watched) {
    caveats.emplace_back("there are no ECN, CNP, pause, credit or error counters, so congestion may go unseen");
  }

  const Faults& faults = info.faults;
  std::vector<std::string> passed;
  const std::pair<std::uint64_t, std::string_view> kinds[] = {{faults.lost, "lost"},
                                                              {faults.late, "late"},
                                                              {faults.resets, "with a reset"},
                                                              {faults.missing, "with a missing value"},
                                                              {faults.saturated, "with a saturated counter"},
                                                              {faults.uncertain, "with an implausible value"},
                                                              {faults.repeated, "seen twice"},
                                                              {faults.clock_steps, "after the clock was set"}};
  for (const auto& [count, kind] : kinds) {
    if (count == 0) continue;
    const std::string_view noun = !passed.empty() ? "" : count == 1 ? " frame" : " frames";
    passed.push_back(fmt::format("{}{} {}", with_commas(static_cast<double>(count)), noun, kind));
  }
  if (!passed.empty()) caveats.push_back(listed(passed) + " made no peak and no episode");
  return caveats;
}

}  // namespace

std::string port_label(const PortInfo& port) { return port.host.empty() ? port.name : port.host + " " + port.name; }

void compare_ports(Report& report, const ClockErrors& clocks) {
  compare_clocks(report, clocks);
  report.links = link_episodes(report.episodes, report.clock_error_ns.value_or(0));

  std::vector<std::string> sentences;
  std::map<std::string, std::vector<std::string>> concerned;
  for (const PortSummary& port : report.ports) {
    if (port.episodes > 0) report.ranking.push_back(port.info.id);
    for (const std::string& caveat : caveats_of(port)) {
      if (concerned[caveat].empty()) sentences.push_back(caveat);
      concerned[caveat].push_back(port_label(port.info));
    }
  }
  std::ranges::stable_sort(report.ranking, std::greater{}, [&](PortId id) {
    return std::pair(report.ports[id].time_lost_ns, report.ports[id].congested_ns);
  });
  for (const std::string& caveat : sentences)
    report.caveats.push_back(some_of(concerned[caveat]) + ": " + caveat + ".");
  if (report.episodes_omitted > 0) {
    report.caveats.push_back(fmt::format("The {} least episodes are not listed; the ports' figures include them.",
                                         with_commas(static_cast<double>(report.episodes_omitted))));
  }
}

}  // namespace rdmascope::analysis
