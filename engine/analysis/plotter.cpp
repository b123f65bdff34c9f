#include "engine/analysis/plotter.h"

#include <algorithm>

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kMostSights = 16;

}  // namespace

void Plotter::add(Signal signal, std::span<const Interval> intervals) { series_[signal].append(intervals); }

void Plotter::note(const Episode& episode) {
  sights_.push_back({episode.start_ns, episode.end_ns, episode.gravity()});
  if (sights_.size() > kMostSights) sights_.erase(std::ranges::min_element(sights_, {}, &Sight::worth));
}

bool Plotter::crowded() const {
  return std::ranges::any_of(series_.items, [](const Series& series) { return series.crowded(kMostPoints); });
}

void Plotter::thin(std::size_t points, std::vector<Nanos> moments) {
  for (const Sight& sight : sights_) moments.insert(moments.end(), {sight.start_ns, sight.end_ns});
  std::ranges::sort(moments);
  for (Series& series : series_.items) {
    if (series.all().size() <= points) continue;
    const Nanos first = series.all().front().start_ns;
    const Nanos overview = static_cast<Nanos>(points) / 4;
    series.thin({.moments = moments,
                 .stretches = points / 2,
                 .even_from = first,
                 .widest = (series.all().back().end_ns - first) / overview + 1});
  }
}

void Plotter::pack(std::size_t points) {
  thin(points);
  for (Series& series : series_.items) series.shrink();
}

std::size_t Plotter::points() const {
  std::size_t count = 0;
  for (const Series& series : series_.items) count += series.all().size();
  return count;
}

void Plotter::append_plots(PortId port, std::vector<Plot>& plots) const {
  for (const SignalDef& def : kSignals) {
    const std::span<const Stretch> stretches = series_[def.signal].all();
    if (stretches.empty() || (def.unit != Unit::bytes && sum_of(stretches).amount == 0)) continue;
    Plot& plot = plots.emplace_back(Plot{port, def.signal});
    plot.points.reserve(stretches.size());
    for (const Stretch& stretch : stretches) {
      const double mean = stretch.mean();
      plot.points.push_back({stretch.start_ns, stretch.end_ns, mean, std::min<double>(stretch.low, mean),
                             std::max<double>(stretch.peak, mean), !stretch.has_extremes()});
    }
  }
}

}  // namespace rdmascope::analysis
