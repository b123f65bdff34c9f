#pragma once

#include <span>
#include <vector>

#include "engine/analysis/report.h"
#include "engine/analysis/series.h"

namespace rdmascope::analysis {

/// Keeps one port's whole past for plotting: an even overview, and single samples around its worst episodes.
class Plotter {
 public:
  void add(Signal signal, std::span<const Interval> intervals);
  void note(const Episode& episode);

  [[nodiscard]] bool crowded() const;
  /// Leaves about `points` for each signal. `moments` are those of episodes that are not over.
  void thin(std::size_t points, std::vector<Nanos> moments = {});
  /// Likewise, and frees what that saves.
  void pack(std::size_t points);
  [[nodiscard]] std::size_t points() const;

  void append_plots(PortId port, std::vector<Plot>& plots) const;

  static constexpr std::size_t kMostPoints = 4096;

 private:
  struct Detailed {
    Nanos start_ns;
    Nanos end_ns;
    Nanos weight;
  };

  PerSignal<Series> series_;
  std::vector<Detailed> episodes_;
};

}  // namespace rdmascope::analysis
