#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/series.h"
#include "engine/analysis/symptom.h"

namespace rdmascope::analysis {

/// Finds where one signal stands out from its own background: a cumulative-sum test against a rate that follows that
/// background, within the signal's thresholds.
class SpellFinder {
 public:
  SpellFinder(Watch watch, Thresholds thresholds) : watch_(watch), thresholds_(thresholds) {}

  /// Appends the spells that are over to `closed`. Small ones are kept only soon
  /// after a large one, where they may be teeth of its sawtooth.
  void add(std::span<const Interval> intervals, const SignalSource& source, std::vector<Spell>& closed);
  void close(std::vector<Spell>& closed);

  /// A small spell turned out to be background.
  void dismiss(const Spell& spell);

  /// The spell under way, as it looks so far.
  [[nodiscard]] std::optional<Spell> open() const;
  /// A second.
  [[nodiscard]] double background() const noexcept;

  /// Moves a spell's edges in, past what its background explains and to where in a long gap it probably lay.
  void sharpen(Spell& spell, const Series& series) const;

 private:
  [[nodiscard]] double trigger_per_ns() const noexcept;
  [[nodiscard]] double within_thresholds(double per_ns) const noexcept;
  [[nodiscard]] bool significant() const noexcept;
  [[nodiscard]] bool over_by(Nanos time) const noexcept;
  [[nodiscard]] bool overdue(const Interval& interval) const noexcept;
  void relax_trigger() noexcept;
  void add_background(double amount, Nanos length);
  void add_quiet(const Interval& interval);
  void watch_for_surge(const Interval& interval, std::vector<Spell>& closed);
  void add_one(const Interval& interval, std::vector<Spell>& closed);

  Watch watch_;
  Thresholds thresholds_;
  Nanos resolution_ = 1;

  double background_amount_ = 0;
  double background_ns_ = 0;
  double still_ns_ = 0;  ///< Since it last grew.
  double dismissed_amount_ = 0;
  double dismissed_spells_ = 0;
  Nanos teeth_until_ = std::numeric_limits<Nanos>::min();

  Spell spell_;
  double spell_trigger_ = 0;
  double tail_amount_ = 0;  ///< Since the spell's end, and too little to extend it.
  Nanos seen_ = 0;

  std::optional<Spell> before_surge_;
  Nanos surge_start_ = 0;
  double surge_amount_ = 0;
};

}  // namespace rdmascope::analysis
