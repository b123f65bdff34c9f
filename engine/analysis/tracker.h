#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "engine/analysis/diagnosis.h"
#include "engine/analysis/dip_finder.h"
#include "engine/analysis/spell_finder.h"

namespace rdmascope::analysis {

/// Follows one port: finds each signal's spells as its intervals come, and makes episodes of them once every stream has
/// got far enough to have its say.
class Tracker {
 public:
  using Found = std::function<void(Episode)>;

  explicit Tracker(const PortInfo& port) : port_(port) {}

  void add(Signal signal, std::span<const Interval> intervals);
  void note_rate(double bps) noexcept { fastest_bps_ = bps; }

  /// Passes on the episodes that can no longer change, and lets go of the past that none needs.
  void settle(const Found& found);
  /// Passes on all that are left.
  void finish(const Found& found);

  [[nodiscard]] std::vector<Episode> open_episodes() const;

  /// The times around which detail matters now, ascending.
  [[nodiscard]] std::vector<Nanos> moments() const;

 private:
  [[nodiscard]] PortView view() const { return {port_, series_, told_, chained_, fastest_bps_}; }
  [[nodiscard]] bool awaited(Signal signal) const;
  [[nodiscard]] bool blind(Direction direction) const;
  [[nodiscard]] std::vector<Spell> open_spells() const;
  [[nodiscard]] std::vector<Group> groups_of(std::vector<Spell> spells) const;
  [[nodiscard]] bool ripe(const Group& group, std::span<const Spell> unsettled) const;
  [[nodiscard]] bool told_in_finer_detail(const Group& group) const;
  bool chain(const Spell& spell, std::vector<Spell>& spells) const;
  void chain_closed(bool all);
  void tell(bool all, const Found& found);
  void tidy();

  const PortInfo& port_;
  PerSignal<Series> series_;
  PerSignal<std::optional<SpellFinder>> finders_;
  std::array<DipFinder, 2> dips_{DipFinder(Direction::rx), DipFinder(Direction::tx)};
  double fastest_bps_ = 0;

  std::vector<Spell> closed_;   ///< Waiting for the bytes that tell whether each goes on from an earlier one.
  std::vector<Spell> chained_;  ///< Waiting for the port's other signals.
  std::deque<Told> told_;
};

}  // namespace rdmascope::analysis
