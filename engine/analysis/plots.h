#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/report.h"

/// Fits plots into a number of points: an even overview, and single samples where a reader will zoom in.
namespace rdmascope::analysis {

/// Where single samples are wanted.
struct Closeup {
  Span episode;
  Span whole;  ///< With what led to it and its recovery: what a plot of it shows.
};
[[nodiscard]] Closeup closeup_of(const Episode& episode);

/// How many points one plot may have.
struct PlotLimits {
  static constexpr std::size_t kFinestOverview = 4096;
  static constexpr std::size_t kLongestCloseup = 16384;

  std::size_t overview = kFinestOverview;
  std::size_t closeup = kLongestCloseup;  ///< Each. A longer one has single samples only at its episode's edges.
};

/// Merges neighbouring points. Totals and peaks survive.
void coarsen(std::vector<PlotPoint>& points, std::span<const Closeup> closeups, const PlotLimits& limits);

/// About how many points coarsen() keeps for `closeup`.
[[nodiscard]] std::size_t points_of(const Closeup& closeup, std::span<const PlotPoint> points,
                                    const PlotLimits& limits);

/// Indices into Report::episodes, each once: the findings' worst, and then the others from the worst on.
[[nodiscard]] std::vector<std::size_t> episodes_by_interest(const Report& report);

/// By rail: the port whose steps end at the median time, to be plotted beside a straggler. Empty if none was compared.
[[nodiscard]] std::vector<std::optional<PortId>> typical_ports(const Report& report);

/// The plots of a finished report in about `points` points. Detail goes to each finding's worst episode first, and the
/// ports that findings name get the finest overviews.
[[nodiscard]] std::vector<Plot> fitted_plots(const Report& report, std::size_t points);

}  // namespace rdmascope::analysis
