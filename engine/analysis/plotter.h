#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/analysis/plots.h"

namespace rdmascope::analysis {

/// Keeps one port's whole past for plotting: an even overview, and single samples around its worst episodes.
///
/// Findings are drawn only once all hosts have been read. Any kind of episode may then lead one, so the worst of each
/// kind is kept whatever the budget, and the next worst while there is room.
class Plotter {
 public:
  void add(Signal signal, std::span<const Interval> intervals);
  void note(const Episode& episode);

  /// Whether it has doubled since it was last thinned.
  [[nodiscard]] bool crowded(std::size_t points) const;
  /// Leaves about `points` in all. It spares what may yet be part of an episode: the latest samples, and those between
  /// each two of `open_edges`.
  void thin(std::size_t points, const PortInfo& port, std::span<const Nanos> open_edges);
  /// Likewise, when no episode can follow. It frees what that saves.
  void pack(std::size_t points);

  /// Bytes, and each other signal that grew. It keeps none.
  void move_plots(PortId port, std::vector<Plot>& plots);

 private:
  struct Candidate {
    Closeup closeup;
    double weight = 0;
  };

  void add_candidate(std::size_t kind, const Candidate& candidate);
  /// Drops the candidates that `points` points do not pay for, and returns the others.
  std::vector<Closeup> keep_candidates(std::size_t points);
  [[nodiscard]] PlotLimits limits_for(std::size_t points) const;
  [[nodiscard]] std::size_t size() const;

  PerSignal<std::vector<PlotPoint>> points_;
  std::map<std::size_t, std::vector<Candidate>> candidates_;  ///< By kind, the worst first.
  std::size_t thinned_to_ = 0;
};

}  // namespace rdmascope::analysis
