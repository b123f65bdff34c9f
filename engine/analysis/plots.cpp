#include "engine/analysis/plots.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

namespace rdmascope::analysis {
namespace {

/// Kept on both sides of a closeup, whose episode may yet turn out to be a little longer.
constexpr std::size_t kPadding = 16;
constexpr Nanos kWidestMargin = 3600 * kSecond;
constexpr std::size_t kCoarsestOverview = 8;
/// How many ports get an overview that is `kFocusFactor` times finer than the others'.
constexpr std::size_t kPortsInFocus = 32;
constexpr std::size_t kFocusFactor = 32;

struct IndexRange {
  std::size_t first = 0;
  std::size_t last = 0;
};

IndexRange padded_range(std::span<const PlotPoint> points, const Span& span, std::size_t padding) {
  const auto first = std::ranges::upper_bound(points, span.start_ns, {}, &PlotPoint::end_ns);
  const auto last = std::ranges::lower_bound(first, points.end(), span.end_ns, {}, &PlotPoint::start_ns);
  const auto index = [&](auto at) { return static_cast<std::size_t>(at - points.begin()); };
  return {index(first) - std::min(index(first), padding), std::min(points.size(), index(last) + padding)};
}

/// A width that leaves at most about `count` points. It is a power of two, so that points merged earlier fit into those
/// merged later. A long point, such as a flight recording's gap, stays one point and so widens no other.
Nanos width_for(std::span<const PlotPoint> points, std::size_t count) {
  Nanos width = Nanos{1} << 62;
  for (int pass = 0; pass < 4; ++pass) {
    std::uint64_t covered = 0;
    Nanos until = points.front().start_ns;
    for (const PlotPoint& point : points) covered += std::min(point.end_ns - std::exchange(until, point.end_ns), width);
    width = static_cast<Nanos>(std::bit_ceil(std::min<std::uint64_t>(covered / count + 1, width)));
  }
  return width;
}

void merge_point(PlotPoint& whole, const PlotPoint& next) {
  using enum PlotPoint::Kind;
  const double known = whole.known_ns() + next.known_ns();
  const bool unchanged =
      whole.kind == sample && next.kind == sample && whole.mean == next.mean && whole.end_ns == next.start_ns;
  whole.mean = static_cast<float>((whole.mean * whole.known_ns() + next.mean * next.known_ns()) / known);
  whole.peak = std::max(whole.peak, next.peak);
  whole.kind = unchanged ? sample : whole.kind == unobserved && next.kind == unobserved ? unobserved : average;
  whole.end_ns = next.end_ns;
  whole.known = static_cast<float>(known / static_cast<double>(whole.end_ns - whole.start_ns));
}

/// By PortId: the closeups that `points` points pay for.
std::vector<std::vector<Closeup>> choose_closeups(const Report& report, std::size_t points) {
  std::vector<std::vector<const Plot*>> plots_of(report.ports.size());
  for (const Plot& plot : report.plots) plots_of[plot.port_id].push_back(&plot);
  std::map<std::size_t, const Link*> link_of;
  for (const Link& link : report.links) link_of[link.receiver] = &link;

  std::vector<std::vector<Closeup>> closeups(report.ports.size());
  std::vector<bool> chosen(report.episodes.size());
  std::size_t spent = 0;
  const auto choose = [&](std::size_t i) {
    if (chosen[i]) return;
    chosen[i] = true;
    const Episode& episode = report.episodes[i];
    const Closeup closeup = closeups[episode.port_id].emplace_back(closeup_of(episode));
    for (const Plot* plot : plots_of[episode.port_id]) spent += points_of(closeup, plot->points, {});
  };
  for (const std::size_t i : episodes_by_interest(report)) {
    if (spent >= points) break;
    choose(i);
    // The sender that suffered most is plotted beside its receiver.
    if (!link_of.contains(i) || link_of[i]->senders.empty()) continue;
    choose(std::ranges::max(link_of[i]->senders, {}, [&](std::size_t sender) {
      return std::pair(report.episodes[sender].time_lost_ns.value_or(0), report.episodes[sender].length());
    }));
  }
  return closeups;
}

/// By PortId: how many shares of the overview each port gets.
std::vector<std::size_t> overview_shares(const Report& report) {
  std::vector<std::size_t> shares(report.ports.size(), 1);
  std::size_t in_focus = 0;
  const auto focus = [&](PortId id) {
    if (in_focus < kPortsInFocus && std::exchange(shares[id], kFocusFactor) == 1) ++in_focus;
  };
  for (const std::optional<PortId> typical : typical_ports(report)) {
    if (typical && in_focus < kPortsInFocus / 3) focus(*typical);
  }
  for (const Finding& finding : report.findings) focus(finding.ports.front());
  for (const steps::Step& step : report.job.steps) {
    if (step.straggler && step.straggler->stands_out) focus(step.straggler->port);
  }
  std::ranges::for_each(report.ranking, focus);
  return shares;
}

}  // namespace

Closeup closeup_of(const Episode& episode) {
  const Nanos margin =
      std::max(std::min(episode.length() / 5 * 2, kWidestMargin), 10 * std::min(episode.resolution_ns, kWidestMargin));
  return {{episode.start_ns, episode.end_ns},
          {episode.start_ns - margin, episode.end_ns + episode.throughput.recovery_ns.value_or(0) + margin}};
}

std::size_t points_of(const Closeup& closeup, std::span<const PlotPoint> points, const PlotLimits& limits) {
  const auto [first, last] = padded_range(points, closeup.whole, kPadding);
  return std::min(last - first, limits.closeup);
}

void coarsen(std::vector<PlotPoint>& points, std::span<const Closeup> closeups, const PlotLimits& limits) {
  if (points.size() <= limits.overview) return;
  std::vector<Nanos> widths(points.size(), width_for(points, limits.overview));
  const auto narrow = [&](IndexRange range, Nanos width) {
    for (std::size_t i = range.first; i < range.last; ++i) widths[i] = std::min(widths[i], width);
  };
  for (const Closeup& closeup : closeups) {
    const IndexRange range = padded_range(points, closeup.whole, kPadding);
    const auto part = std::span(points).subspan(range.first, range.last - range.first);
    narrow(range, part.size() <= limits.closeup ? 0 : width_for(part, limits.closeup / 4));
    if (part.size() <= limits.closeup) continue;
    for (const Nanos edge : {closeup.episode.start_ns, closeup.episode.end_ns}) {
      narrow(padded_range(points, {edge, edge}, limits.closeup / 16), 0);
    }
  }
  std::size_t kept = 0;
  for (std::size_t i = 0; i < points.size();) {
    PlotPoint whole = points[i];
    const Nanos width = widths[i++];
    const Nanos limit = width == 0 ? whole.start_ns : (whole.start_ns & -width) + width;
    // A point as wide as a cell, such as a long gap, stays by itself.
    const auto fits = [&](const PlotPoint& next) {
      return next.start_ns < limit && next.end_ns - next.start_ns < width;
    };
    while (i < points.size() && widths[i] == width && fits(points[i])) merge_point(whole, points[i++]);
    points[kept++] = whole;
  }
  points.resize(kept);
}

std::vector<std::size_t> episodes_by_interest(const Report& report) {
  std::vector<std::size_t> place(report.episodes.size(), report.findings.size());
  for (std::size_t i = report.findings.size(); i-- > 0;) {
    if (!report.findings[i].episodes.empty()) place[report.findings[i].episodes.front()] = i;
  }
  std::vector<std::size_t> order(report.episodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return std::pair(place[i], -report.episodes[i].weight()); });
  return order;
}

std::vector<std::optional<PortId>> typical_ports(const Report& report) {
  const steps::Job& job = report.job;
  std::vector<std::vector<PortId>> compared(job.rails.size());
  for (PortId id = 0; id < job.ports.size(); ++id) {
    if (job.ports[id].role == steps::Standing::Role::compared) compared[job.ports[id].rail].push_back(id);
  }
  std::vector<std::optional<PortId>> typical;
  for (std::vector<PortId>& rail : compared) {
    std::ranges::stable_sort(rail, {}, [&](PortId id) { return job.ports[id].end_lag_ns; });
    typical.push_back(rail.empty() ? std::nullopt : std::optional(rail[(rail.size() - 1) / 2]));
  }
  return typical;
}

std::vector<Plot> fitted_plots(const Report& report, std::size_t points) {
  std::size_t all = 0;
  for (const Plot& plot : report.plots) all += plot.points.size();
  if (all <= points) return report.plots;

  const std::vector<std::size_t> shares = overview_shares(report);
  std::size_t all_shares = 0;
  for (const Plot& plot : report.plots) all_shares += shares[plot.port_id];
  const std::vector<std::vector<Closeup>> closeups = choose_closeups(report, points / 3);
  std::vector<Plot> plots;
  for (const Plot& whole : report.plots) {
    Plot& plot = plots.emplace_back(whole);
    const std::size_t overview = points * shares[plot.port_id] / all_shares;
    coarsen(plot.points, closeups[plot.port_id],
            {std::clamp(overview, kCoarsestOverview, PlotLimits::kFinestOverview)});
    plot.points.shrink_to_fit();
  }
  return plots;
}

}  // namespace rdmascope::analysis
