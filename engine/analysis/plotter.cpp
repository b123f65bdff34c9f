#include "engine/analysis/plotter.h"

#include <algorithm>

#include "engine/analysis/symptoms.h"

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kMostPointsOfPort = 1 << 18;
constexpr std::size_t kMostCandidatesOfKind = 64;
constexpr std::size_t kLeastOverviewPoints = 64;
constexpr std::size_t kLeastCloseupPoints = 512;
/// What an episode that has yet to be detected needs of the time before it.
constexpr std::size_t kLatestPoints = 2048;
/// The episodes with the most marks are a kind too: they stand out of background congestion.
constexpr std::size_t kMostMarked = 2 * kCauseNames.size();

/// How far all of a port's fast signals have come. An episode may still be found after that.
Nanos searched_until(const PortInfo& port) {
  Nanos finest = rate::kStallTimeout;
  for (const rate::SignalSource& source : port.signals.items) {
    if (source.live) finest = std::min(finest, source.resolution_ns);
  }
  Nanos until = port.last_ns;
  for (const rate::SignalSource& source : port.signals.items) {
    const bool waited_for = source.live && source.until_ns > port.last_ns - rate::kStallTimeout;
    if (waited_for && !much_coarser(source.resolution_ns, finest)) until = std::min(until, source.until_ns);
  }
  return until;
}

}  // namespace

void Plotter::add(Signal signal, std::span<const Interval> intervals) {
  using enum PlotPoint::Kind;
  std::vector<PlotPoint>& points = points_[signal];
  for (const Interval& interval : intervals) {
    // After the clock was set back, time that is here already is not taken again.
    if (interval.trust == Trust::none || (!points.empty() && interval.start_ns < points.back().end_ns)) continue;
    const auto rate = static_cast<float>(interval.rate());
    // A counter that stood still was 0 in each sample, however late the read.
    const bool exact = interval.trust == Trust::exact || (interval.trust == Trust::mean && rate == 0);
    const PlotPoint::Kind kind = exact ? sample : unobserved;
    if (PlotPoint* last = points.empty() ? nullptr : &points.back();
        last != nullptr && rate == 0 && last->mean == 0 && last->kind == kind && last->end_ns == interval.start_ns) {
      last->end_ns = interval.end_ns;
    } else {
      points.push_back({interval.start_ns, interval.end_ns, rate, exact ? rate : 0, 1, kind});
    }
  }
}

void Plotter::add_candidate(std::size_t kind, const Candidate& candidate) {
  std::vector<Candidate>& worst = candidates_[kind];
  worst.insert(std::ranges::upper_bound(worst, candidate.weight, std::greater{}, &Candidate::weight), candidate);
  if (worst.size() > kMostCandidatesOfKind) worst.pop_back();
}

void Plotter::note(const Episode& episode) {
  const Closeup closeup = closeup_of(episode);
  add_candidate(2 * static_cast<std::size_t>(episode.cause) + (episode.candidates.empty() ? 0 : 1),
                {closeup, static_cast<double>(episode.weight())});
  const double marks = std::max(episode.total(Signal::ecn_marked_rx), episode.total(Signal::cnp_sent));
  if (marks > 0) add_candidate(kMostMarked, {closeup, marks});
}

std::size_t Plotter::size() const {
  std::size_t count = 0;
  for (const std::vector<PlotPoint>& points : points_.items) count += points.size();
  return count;
}

bool Plotter::crowded(std::size_t points) const {
  return size() > 2 * std::max(std::min(points, kMostPointsOfPort / 2), thinned_to_);
}

PlotLimits Plotter::limits_for(std::size_t points) const {
  const auto moving = std::ranges::count_if(points_.items, [](const auto& of) { return of.size() > 1; });
  const std::size_t each = points / std::max<std::size_t>(moving, 1);
  return {std::clamp(each, kLeastOverviewPoints, PlotLimits::kFinestOverview),
          std::clamp(each, kLeastCloseupPoints, PlotLimits::kLongestCloseup)};
}

std::vector<Closeup> Plotter::keep_candidates(std::size_t points) {
  const PlotLimits limits = limits_for(points);
  std::vector<Closeup> closeups;
  std::size_t spent = 0;
  for (std::size_t rank = 0; rank < kMostCandidatesOfKind; ++rank) {
    for (auto& [kind, worst] : candidates_) {
      if (rank >= worst.size()) continue;
      if (rank > 0 && spent >= std::min(points, kMostPointsOfPort) / 2) {
        worst.resize(rank);
        continue;
      }
      closeups.push_back(worst[rank].closeup);
      for (const std::vector<PlotPoint>& of : points_.items) spent += points_of(closeups.back(), of, limits);
    }
  }
  return closeups;
}

void Plotter::thin(std::size_t points, const PortInfo& port, std::span<const Nanos> open_edges) {
  std::vector<Closeup> closeups = keep_candidates(points);
  for (std::size_t i = 0; i + 1 < open_edges.size(); i += 2) {
    Episode open{.start_ns = open_edges[i], .end_ns = open_edges[i + 1]};
    open.throughput.recovery_ns = std::min(open.length(), kSecond);
    closeups.push_back(closeup_of(open));
  }
  const Nanos searched = searched_until(port);
  const PlotLimits limits = limits_for(points);
  for (std::vector<PlotPoint>& of : points_.items) {
    const auto unsearched = std::ranges::upper_bound(of, searched, {}, &PlotPoint::end_ns);
    const auto spared = unsearched - std::min<std::ptrdiff_t>(unsearched - of.begin(), kLatestPoints);
    const std::vector<PlotPoint> latest(spared, of.end());
    of.erase(spared, of.end());
    coarsen(of, closeups, limits);
    of.insert(of.end(), latest.begin(), latest.end());
  }
  thinned_to_ = size();
}

void Plotter::pack(std::size_t points) {
  // Once the earlier samples have been thinned, so are the latest, or they would take most of the points.
  if (thinned_to_ > 0 || size() > std::min(points, kMostPointsOfPort)) {
    const std::vector<Closeup> closeups = keep_candidates(points);
    const PlotLimits limits = limits_for(points);
    for (std::vector<PlotPoint>& of : points_.items) coarsen(of, closeups, limits);
  }
  for (std::vector<PlotPoint>& of : points_.items) of.shrink_to_fit();
}

void Plotter::move_plots(PortId port, std::vector<Plot>& plots) {
  for (const SignalDef& def : kSignals) {
    std::vector<PlotPoint>& points = points_[def.signal];
    const bool grew = std::ranges::any_of(points, [](const PlotPoint& point) { return point.mean > 0; });
    if (grew || (def.topic == Topic::traffic && !points.empty()))
      plots.push_back({port, def.signal, std::move(points)});
  }
}

}  // namespace rdmascope::analysis
