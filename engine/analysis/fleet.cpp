#include "engine/analysis/fleet.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "engine/analysis/findings.h"

namespace rdmascope::analysis {
namespace {

template <class T>
void move_to_end(std::vector<T>& all, std::vector<T>& more) {
  if (all.empty()) return all.swap(more);
  std::ranges::move(more, std::back_inserter(all));
}

/// Two hosts' clocks differ by at most the sum of the two worst errors.
void compare_clocks(Report& report) {
  std::set<std::string> hosts;
  for (const PortSummary& port : report.ports) hosts.insert(port.info.host);
  if (hosts.size() < 2) return;
  std::vector<Nanos> errors;
  for (const std::string& host : hosts) {
    const std::optional<Nanos> error = report.clock_errors[host];
    error ? errors.push_back(*error) : report.hosts_without_clock.push_back(host);
  }
  std::ranges::sort(errors, std::greater{});
  if (report.hosts_without_clock.empty()) report.clock_error_ns = errors[0] + errors[1];
}

void find_time_span(Report& report) {
  bool timed = false;
  for (const PortSummary& port : report.ports) {
    report.simulated |= port.info.simulated;
    if (port.info.frames == 0) continue;
    report.start_ns = timed ? std::min(report.start_ns, port.info.first_ns) : port.info.first_ns;
    report.end_ns = timed ? std::max(report.end_ns, port.info.last_ns) : port.info.last_ns;
    timed = true;
  }
}

}  // namespace

void limit_episodes(Report& report, std::size_t most) {
  std::vector<Episode>& episodes = report.episodes;
  if (episodes.size() <= most) return;
  const auto cut = episodes.begin() + static_cast<std::ptrdiff_t>(most);
  std::ranges::nth_element(episodes, cut, std::greater{}, &Episode::weight);
  report.episodes_omitted += static_cast<std::uint64_t>(episodes.end() - cut);
  episodes.erase(cut, episodes.end());
}

void append_hosts(Report& fleet, Report hosts) {
  const auto first = static_cast<PortId>(fleet.ports.size());
  for (PortSummary& port : hosts.ports) port.info.id += first;
  for (Episode& episode : hosts.episodes) episode.port_id += first;
  for (Plot& plot : hosts.plots) plot.port_id += first;
  move_to_end(fleet.ports, hosts.ports);
  move_to_end(fleet.episodes, hosts.episodes);
  move_to_end(fleet.plots, hosts.plots);
  move_to_end(fleet.file_warnings, hosts.file_warnings);
  move_to_end(fleet.triggers, hosts.triggers);
  fleet.episodes_omitted += hosts.episodes_omitted;
  fleet.clock_errors.merge(hosts.clock_errors);
}

void conclude(Report& report) {
  std::ranges::stable_sort(report.episodes, {}, [](const Episode& e) { return std::pair(e.start_ns, e.port_id); });
  capture::sort_events(report.triggers);
  find_time_span(report);
  compare_clocks(report);
  draw_findings(report);
}

}  // namespace rdmascope::analysis
