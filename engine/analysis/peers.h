#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/analysis/report.h"

namespace rdmascope::analysis {

/// What the ports' episodes show when they are laid side by side.
struct Peers {
  /// Congestion that comes at once on many hosts, each of which both sends and receives, is most of what there is.
  bool background = false;
  /// Episodes of receivers that were marked together while their own links were not the cause. They share a link.
  std::vector<std::vector<std::size_t>> shared_links;
};

/// Fills in the report's links, and settles the causes that other hosts' counters decide.
[[nodiscard]] Peers compare_peers(Report& report);

/// Whether an episode is one of marks, whose queue may be the port's own or in the fabric.
[[nodiscard]] inline bool is_marked(const Episode& episode) { return episode.symptom == Symptom::marked; }

/// Whether these ports are on most of the hosts, of which there are enough to say so.
[[nodiscard]] bool is_widespread(std::span<const PortId> ports, const Report& report);

}  // namespace rdmascope::analysis
