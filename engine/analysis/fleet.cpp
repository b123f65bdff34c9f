#include "engine/analysis/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/analysis/caveats.h"
#include "engine/analysis/wording.h"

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
