#include "engine/analysis/plotter.h"

#include <algorithm>

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kEpisodesInDetail = 16;

}  // namespace

void Plotter::add(Signal signal, std::span<const Interval> intervals) { series_[signal].append(intervals); }

void Plotter::note(const Episode& episode) {
  episodes_.push_back({episode.start_ns, episode.end_ns, episode.weight()});
  if (episodes_.size() > kEpisodesInDetail) episodes_.erase(std::ranges::min_element(episodes_, {}, &Detailed::weight));
}

bool Plotter::crowded() const {
  return std::ranges::any_of(series_.items, [](const Series& series) { return series.crowded(kMostPoints); });
}

void Plotter::thin(std::size_t points, std::vector<Nanos> moments) {
  for (const Detailed& span : episodes_) moments.insert(moments.end(), {span.start_ns, span.end_ns});
  std::ranges::sort(moments);
  for (Series& series : series_.items) {
    if (series.all().size() <= points) continue;
    const Nanos first = series.all().front().start_ns;
    const Nanos overview = static_cast<Nanos>(points) / 4;
    series.thin({.moments = moments,
                 .buckets = points / 2,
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
    const std::span<const Bucket> buckets = series_[def.signal].all();
    if (buckets.empty() || (def.topic != Topic::traffic && sum_of(buckets).amount == 0)) continue;
    Plot& plot = plots.emplace_back(Plot{port, def.signal});
    plot.points.reserve(buckets.size());
    for (const Bucket& bucket : buckets) {
      const double mean = bucket.mean();
      plot.points.push_back({bucket.start_ns, bucket.end_ns, mean, std::min<double>(bucket.low, mean),
                             std::max<double>(bucket.peak, mean), !bucket.has_extremes()});
    }
  }
}

}  // namespace rdmascope::analysis
