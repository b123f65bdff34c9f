#include "apps/report/plot_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/analysis/plots.h"

namespace rdmascope::report {
namespace {

using namespace analysis;
using namespace json;

constexpr std::size_t kUsualPointBytes = 6;
constexpr int kMostAttempts = 8;
/// A point's edges are rounded to a tick, which is at most this part of its length.
constexpr Nanos kTicksInPoint = 10;

Nanos tick_of(const Plot& plot) {
  const auto length = [](const PlotPoint& point) { return point.end_ns - point.start_ns; };
  Nanos tick = 1;
  for (Nanos ticks = length(std::ranges::min(plot.points, {}, length)) / kTicksInPoint; ticks >= 10; ticks /= 10) {
    tick *= 10;
  }
  return tick;
}

/// `[port, signal, scale, tick, text]`. Plots are most of a page, and stay text until they are shown.
///
/// The text has "MEAN,PEAK,LENGTH,GAP" for each point, with spaces between them. Rates are in units of `scale`, bytes
/// as bits, with the three digits that the page shows. Times are in ticks. PEAK is empty for a single sample and "?" if
/// it is unknown; LENGTH is empty if it is the one before; GAP, before the point, if it is 0. Trailing commas go.
Json plot_json(const Plot& plot, Nanos origin) {
  const double factor = definition(plot.signal).unit == Unit::bytes ? 8 : 1;
  double most = 0;
  for (const PlotPoint& point : plot.points) most = std::max<double>({most, point.mean, point.peak});
  const double scale = most > 0 ? std::pow(10, std::floor(std::log10(most * factor)) - 2) : 1;
  // Halves round up, as in the evidence, although a float may hold them a little low.
  const auto digits = [&](float rate) { return fmt::format("{:.3g}", rate * factor / scale * (1 + 2e-7)); };
  const Nanos tick = tick_of(plot);
  const auto ticks = [&](Nanos time) { return (time - origin + tick / 2) / tick; };

  std::string text;
  Nanos until = 0;
  Nanos length_before = 0;
  for (const PlotPoint& point : plot.points) {
    const Nanos gap = ticks(point.start_ns) - std::exchange(until, ticks(point.end_ns));
    const Nanos length = until - ticks(point.start_ns);
    const std::string peak = point.kind == PlotPoint::Kind::sample    ? ""
                             : point.kind == PlotPoint::Kind::average ? digits(std::max(point.peak, point.mean))
                                                                      : "?";
    // Not format_to(): Clang cannot link that against the libfmt 9 that GCC built.
    text += fmt::format("{}{},{},{},{}", text.empty() ? "" : " ", digits(point.mean), peak,
                        std::exchange(length_before, length) == length ? "" : std::to_string(length),
                        gap == 0 ? "" : std::to_string(gap));
    text.erase(text.find_last_not_of(',') + 1);
  }
  return Json::array({plot.port_id, index_of(plot.signal), scale, tick, text});
}

}  // namespace

Json plot_data(const Report& report, std::size_t bytes) {
  std::size_t points = bytes / kUsualPointBytes;
  for (int attempt = 1;; ++attempt) {
    Json plots = array(fitted_plots(report, points), [&](const Plot& one) { return plot_json(one, report.start_ns); });
    const std::size_t size = dump(plots).size();
    if (size <= bytes || attempt == kMostAttempts) return plots;
    points = points * (bytes / 8 * 7) / size;
  }
}

}  // namespace rdmascope::report
