#include "apps/events/event_log.h"

#include <algorithm>
#include <utility>

#include "apps/events/lines.h"
#include "engine/analysis/conditions.h"
#include "engine/analysis/findings.h"
#include "engine/analysis/siblings.h"

namespace rdmascope::events {
namespace {

using namespace analysis;

constexpr Nanos kLookPeriod = 500 * kMillisecond;
/// How long an episode counts towards a finding. The analyzer keeps recent totals for as long.
constexpr Nanos kMemory = 60 * kSecond;
constexpr std::size_t kMostRecentEpisodes = 1000;

std::optional<Severity> severity_in(const std::map<Cause, Severity>& findings, Cause kind) {
  return findings.contains(kind) ? std::optional(findings.at(kind)) : std::nullopt;
}

}  // namespace

EventLog::EventLog(const Parameters& parameters, Only only)
    : parameters_(parameters),
      only_(only),
      analyzer_({.parameters = parameters, .most_episodes = 0, .on_episode = [this](const Episode& episode) {
                   add(episode);
                 }}) {}

void EventLog::add(const Episode& episode) {
  if (only_ != Only::findings) lines_ += episode_line(episode, analyzer_.ports()[episode.port_id]);
  std::deque<Episode>& recent = ports_[episode.port_id].recent;
  if (recent.size() == kMostRecentEpisodes) recent.pop_front();
  recent.push_back(episode);
}

/// Of this port alone, so that a finding's evidence is its own and does not move between ports from look to look.
Report EventLog::recent_report(const PortInfo& info, const std::vector<Episode>& open) {
  std::deque<Episode>& recent = ports_[info.id].recent;
  // The second case is a clock that was set back.
  std::erase_if(recent, [&](const Episode& one) { return std::abs(info.last_ns - one.end_ns) > kMemory; });
  Report report{.parameters = parameters_};
  report.episodes.assign(recent.begin(), recent.end());
  std::ranges::copy_if(open, std::back_inserter(report.episodes),
                       [&](const Episode& one) { return one.port_id == info.id; });
  std::ranges::stable_sort(report.episodes, {}, &Episode::start_ns);
  for (Episode& episode : report.episodes) episode.port_id = 0;

  PortSummary& port = report.ports.emplace_back();
  port.info = info;
  port.info.id = 0;
  port.info.first_ns = info.last_ns - std::min(info.span_ns(), kMemory);
  port.info.stepped_ns = port.info.unobserved_ns = 0;
  port.totals = analyzer_.recent_totals(info.id);
  report.start_ns = port.info.first_ns;
  report.end_ns = info.last_ns;
  draw_findings(report);
  return report;
}

Report EventLog::sibling_report(std::span<const PortId> ids) const {
  Report report{.parameters = parameters_};
  for (const PortInfo& info : analyzer_.ports()) report.ports.push_back({info});
  std::vector<const PortInfo*> live;
  for (const PortId id : ids) live.push_back(&analyzer_.ports()[id]);
  report.findings = compare_siblings(live);
  return report;
}

void EventLog::review(const PortInfo& info, const Report& own, const Report& siblings, Look look) {
  Port& port = ports_[info.id];
  std::map<Cause, Severity> seen;
  const auto settled = [&](Cause kind) {
    return look == Look::last || severity_in(port.last_seen, kind) == severity_in(seen, kind);
  };
  const auto see = [&](const Finding& finding, const Report& report) {
    const std::optional<Severity> given = severity_in(port.given, finding.kind);
    if (!seen.emplace(finding.kind, finding.severity).second || given == finding.severity || !settled(finding.kind))
      return;
    lines_ += finding_line(finding, report, given ? "changed" : "began");
    port.given[finding.kind] = finding.severity;
  };
  for (const Finding& finding : own.findings) {
    const bool early = look == Look::routine && !port.given.contains(finding.kind) &&
                       may_still_be_down(finding, info, own.ports[0].totals);
    if (!early) see(finding, own);
  }
  for (Finding finding : siblings.findings) {
    // Rails that are odd in the same way are one finding, and each gets its line. One that blames nobody gets one line.
    const auto place = std::ranges::find(finding.ports, info.id);
    if (place == finding.ports.end() || (place != finding.ports.begin() && finding.severity == Severity::info))
      continue;
    std::iter_swap(finding.ports.begin(), place);
    see(finding, siblings);
  }
  std::erase_if(port.given, [&](const auto& given) {
    const bool over = !seen.contains(given.first) && settled(given.first);
    if (over) lines_ += end_of_finding_line(given.first, given.second, info);
    return over;
  });
  port.last_seen = std::move(seen);
}

std::vector<PortId> EventLog::ports_being_read() const {
  std::vector<PortId> ids;
  for (const PortInfo& info : analyzer_.ports()) {
    if (info.live) ids.push_back(info.id);
  }
  return ids;
}

/// Nothing is known of the other ports, so their findings do not end.
void EventLog::review_ports(std::span<const PortId> ids, Look look) {
  if (only_ == Only::episodes) return;
  const std::vector<Episode> open = analyzer_.open_episodes();
  const Report siblings = sibling_report(ids);
  for (const PortId id : ids) {
    const PortInfo& info = analyzer_.ports()[id];
    // A second look at the same frames confirms nothing.
    const bool has_news = std::exchange(ports_[id].frames_seen, info.frames) != info.frames;
    if (info.frames > 1 && (has_news || look == Look::last)) review(info, recent_report(info, open), siblings, look);
  }
}

void EventLog::tick(Nanos monotonic) {
  if (monotonic < next_look_) return;
  next_look_ = monotonic + kLookPeriod;
  review_ports(ports_being_read(), Look::routine);
}

void EventLog::finish() {
  const std::vector<PortId> ids = ports_being_read();
  analyzer_.flush();  // First, since an episode's last samples can change its cause.
  review_ports(ids, Look::last);
}

std::string EventLog::take_lines() { return std::exchange(lines_, ""); }

}  // namespace rdmascope::events
