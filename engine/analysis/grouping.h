#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/series.h"
#include "engine/analysis/symptom.h"

/// Which spells are one disturbance.
namespace rdmascope::analysis {

/// What is remembered of an episode that has been passed on.
struct Told {
  Nanos start_ns;
  Nanos end_ns;
  Nanos recovered_ns;  ///< Its end, or when the traffic was back if that was later.
  Nanos resolution_ns;
  std::optional<Direction> direction;  ///< Empty if it had only errors.
};

/// What is known of a port when its spells are judged.
struct PortView {
  const PortInfo& info;
  const PerSignal<Series>& series;
  const std::deque<Told>& told;
  std::span<const Spell> untold;  ///< Spells that are over, and will be episodes.
  double fastest_bps = 0;         ///< The most that it has been seen to carry, either way.
};

/// The spells of one episode.
struct Group {
  std::vector<Spell> spells;
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  Nanos resolution_ns = 0;             ///< That of its longest spell.
  std::optional<Direction> direction;  ///< Empty if it has only errors.

  [[nodiscard]] Nanos length() const noexcept { return end_ns - start_ns; }
  /// Whether a spell of `watch` could belong to it.
  [[nodiscard]] bool admits(const Watch& watch) const noexcept {
    return !direction || is_error(watch.symptom) || watch.direction == *direction;
  }
};

/// Whether samples of length `coarse` are too long to give edges beside those of length `fine`.
[[nodiscard]] constexpr bool much_coarser(Nanos coarse, Nanos fine) { return coarse / 3 > fine; }

/// Whether samples of this length, in this stretch, are all due to an event of the given length.
[[nodiscard]] constexpr bool explained_by(Nanos length, Nanos resolution, Nanos event_length) {
  return length <= event_length + 2 * resolution + resolution / 2;
}

/// The traffic just before `start_ns`, for comparing with that of an episode of this length. Earlier episodes, and
/// the recovery from them, are passed over.
[[nodiscard]] Stretch traffic_before(const PortView& port, Direction direction, Nanos start_ns, Nanos length);
/// How far back traffic_before() may look.
[[nodiscard]] Nanos longest_look_back(Nanos resolution_ns);

/// Whether two spells of one signal are teeth of one sawtooth.
[[nodiscard]] bool same_sawtooth(const Spell& earlier, const Spell& later, const PortView& port);

/// Whether a faint spell is only the background of the traffic, which an idle port had no chance to show.
[[nodiscard]] bool comes_with_traffic(const Spell& spell, double background, const PortView& port);

/// By start.
[[nodiscard]] std::vector<Group> group_spells(std::span<const Spell> spells);

}  // namespace rdmascope::analysis
