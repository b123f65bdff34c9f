#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/burst_finder.h"
#include "engine/analysis/dip_finder.h"

namespace rdmascope::analysis {

/// Makes one port's episodes: it finds each signal's bursts, merges those that overlap, and has each group diagnosed
/// once every stream of the port has passed its end.
class Tracker {
 public:
  using Emit = std::function<void(Episode)>;

  Tracker(const PortInfo& port, const Parameters& parameters) : history_{port, parameters} {}
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;

  void add(Signal signal, std::span<const Interval> intervals);
  void note_rate(double sustained_bps) noexcept { history_.fastest_bps = sustained_bps; }

  /// Emits the episodes that are over.
  void settle(const Emit& emit);
  /// Emits all.
  void finish(const Emit& emit);

  /// Those that have not been emitted, as they look so far.
  [[nodiscard]] std::vector<Episode> open_episodes() const;
  /// Their edges.
  [[nodiscard]] std::vector<Nanos> edges() const;

 private:
  /// How far a signal has come. Nothing if it is absent, has ended or has stalled, and is not waited for.
  [[nodiscard]] std::optional<Nanos> reached(Signal signal) const;
  [[nodiscard]] bool is_over(const Group& group) const;
  [[nodiscard]] bool is_repeat(const Group& group, std::span<const Group> others) const;
  [[nodiscard]] std::vector<Group> with_open_bursts() const;
  void emit_groups(const Emit& emit, bool all);
  void forget();

  PortHistory history_;
  std::deque<BurstFinder> finders_;
  PerSignal<BurstFinder*> finder_of_{};
  std::array<DipFinder, 2> dip_finders_{DipFinder(Direction::rx), DipFinder(Direction::tx)};
  std::vector<Burst> ended_;
  std::vector<Group> groups_;
  std::array<std::optional<Group>, 2> finest_;  ///< By Direction: the latest group of the finest samples.
};

}  // namespace rdmascope::analysis
