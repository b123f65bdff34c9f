#include "engine/analysis/spell_finder.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace rdmascope::analysis {
namespace {

/// How many times its background a signal must reach.
constexpr double kContrast = 4;
/// A long sample is judged as if all its counts had come within this time, so that it cannot hide a short event.
constexpr double kLongestDilution = 100e6;
constexpr double kShortestMemory = 10e9;
constexpr double kSamplesRemembered = 64;
constexpr std::uint64_t kSamplesToRelax = 64;
/// Random events leave a gap of this many times their mean spacing once in 3000.
constexpr Nanos kSpacingsOfSilence = 8;

/// Walks in from one edge of a spell, and returns the stretch at which it really begins.
template <class Stretches, class Depth>
const Stretch* first_of_substance(Stretches stretches, Depth depth_of, double dividing_rate, double most_amount) {
  const Stretch* edge = nullptr;
  double passed = 0;
  double lowest = 0;
  for (const Stretch& stretch : stretches) {
    if (stretch.amount == 0) continue;
    const double surplus = passed - dividing_rate * to_seconds(depth_of(stretch));
    if (edge == nullptr || surplus < lowest) {
      edge = &stretch;
      lowest = surplus;
    }
    passed += stretch.amount;
    if (passed > most_amount) break;
  }
  return edge;
}

}  // namespace

double SpellFinder::trigger_per_ns() const noexcept {
  // With its uncertainty added, a background that has hardly been watched counts as high.
  const double doubt = thresholds_.grain + std::sqrt(background_amount_ * thresholds_.grain);
  const double at_most = (background_amount_ + doubt) / std::max(background_ns_, 1.0);
  // A background just under the ceiling would cross it by chance all the time.
  const double clear_of_it = 2 * std::min(background(), thresholds_.ceiling) / 1e9;
  return std::max(within_thresholds(kContrast * at_most), clear_of_it);
}

double SpellFinder::within_thresholds(double per_ns) const noexcept {
  const double floor = thresholds_.floor / 1e9 * std::min(1.0, kLongestDilution / static_cast<double>(resolution_));
  return std::clamp(per_ns, floor, thresholds_.ceiling / 1e9);
}

/// A short quiet start leaves the trigger high. Once the spell's rate clearly was not there before, it can come down.
void SpellFinder::relax_trigger() noexcept {
  const double rate = spell_.amount / static_cast<double>(spell_.length());
  if (spell_.amount < thresholds_.least || rate * background_ns_ < kContrast * (background_amount_ + thresholds_.grain))
    return;
  const double enough = std::max(kContrast * spell_.background / 1e9, rate / kContrast);
  spell_trigger_ = std::min(spell_trigger_, std::max(enough, within_thresholds(0)));
}

bool SpellFinder::significant() const noexcept {
  // The more background there has been, and the lumpier, the larger the clusters that chance will bring.
  const double lump = dismissed_spells_ > 0 ? dismissed_amount_ / dismissed_spells_ : thresholds_.grain;
  const double chance = 2 * lump * std::log1p(background_amount_ / lump);
  return spell_.amount - spell_.background * to_seconds(spell_.length()) >= thresholds_.least + chance;
}

inline bool SpellFinder::over_by(Nanos time) const noexcept {
  const Nanos lull = time - spell_.end_ns;
  if (lull <= kShortLull || lull <= 3 * resolution_ + resolution_ / 2) return false;
  if (lull / kSpacingsOfSilence <= spell_.length() / static_cast<Nanos>(std::max<std::uint64_t>(spell_.samples, 1)))
    return false;
  return significant() || static_cast<double>(lull) * spell_trigger_ > std::min(spell_.amount, thresholds_.least);
}

/// Whether it only brings the background that was strangely absent before it: the counter froze.
bool SpellFinder::overdue(const Interval& interval) const noexcept {
  const double watched_ns = background_ns_ - still_ns_;
  if (still_ns_ == 0 || watched_ns <= 0) return false;
  const double expected = background_amount_ / watched_ns * (still_ns_ + static_cast<double>(interval.length()));
  return expected > thresholds_.least / 2 && interval.amount < 2 * expected && interval.amount > expected / 2;
}

void SpellFinder::add_background(double amount, Nanos length) {
  background_amount_ += amount;
  background_ns_ += static_cast<double>(length);
  const double memory = std::max(kShortestMemory, kSamplesRemembered * static_cast<double>(resolution_));
  if (background_ns_ > 2 * memory) {
    background_amount_ *= memory / background_ns_;
    background_ns_ = memory;
  }
}

void SpellFinder::dismiss(const Spell& spell) {
  // One that only just failed may well be an episode. As background it would raise the bar for all that follow.
  if (!spell.significant && spell.amount >= thresholds_.least && spell.rate() >= thresholds_.faint &&
      spell.rate() >= kContrast * kContrast * spell.background) {
    return;
  }
  add_background(spell.amount, spell.length());
  if (spell.significant) return;
  dismissed_amount_ += spell.amount;
  ++dismissed_spells_;
}

void SpellFinder::close(std::vector<Spell>& closed) {
  if (!spell_.open) return;
  spell_.significant = significant();
  spell_.open = false;
  before_surge_.reset();
  add_background(tail_amount_, seen_ - spell_.end_ns);
  if (tail_amount_ == 0) still_ns_ = static_cast<double>(seen_ - spell_.end_ns);
  if (!spell_.significant && spell_.start_ns > teeth_until_) return dismiss(spell_);
  teeth_until_ = spell_.end_ns + (spell_.significant ? kLongestLull : kSawtoothLull);
  closed.push_back(spell_);
}

void SpellFinder::add_quiet(const Interval& interval) {
  if (interval.amount == 0) {
    still_ns_ += static_cast<double>(interval.length());
    return add_background(0, interval.length());
  }
  const double trigger = trigger_per_ns();
  const bool froze = overdue(interval);
  still_ns_ = 0;
  // What piled up in a gap starts a spell only at a rate that this background does not have even at its busiest.
  const bool gap = interval.trust == Trust::mean && interval.length() > 4 * resolution_;
  const double gap_trigger = std::min(std::max(2 * trigger, thresholds_.faint / 1e9), thresholds_.ceiling / 1e9);
  const auto length = static_cast<double>(interval.length());
  if (froze || interval.amount <= trigger * length) return add_background(interval.amount, interval.length());
  if (gap && interval.amount <= gap_trigger * length) {
    // A large count may be an episode that the gap dilutes, so it is no measure of the background either.
    if (interval.amount < thresholds_.least) add_background(interval.amount, interval.length());
    return;
  }
  spell_ = {.watch = watch_,
            .start_ns = interval.start_ns,
            .end_ns = interval.end_ns,
            .resolution_ns = resolution_,
            .amount = interval.amount,
            .background = background(),
            .samples = 1,
            .open = true};
  spell_trigger_ = trigger;
  tail_amount_ = 0;
}

/// A faint spell may be background that was not learnt yet. Something far stronger within it starts a spell of its own.
void SpellFinder::watch_for_surge(const Interval& interval, std::vector<Spell>& closed) {
  if (!before_surge_) {
    if (spell_.amount < thresholds_.least || spell_.rate() >= thresholds_.faint) return;
    before_surge_ = spell_;
    surge_start_ = interval.start_ns;
    surge_amount_ = 0;
  }
  surge_amount_ += interval.amount;
  const double faint = before_surge_->rate();
  const double surplus =
      surge_amount_ - std::max(thresholds_.faint, 2 * kContrast * faint) * to_seconds(interval.end_ns - surge_start_);
  if (surplus <= 0) before_surge_.reset();
  if (surplus < thresholds_.least) return;

  const std::uint64_t samples = spell_.samples - before_surge_->samples;
  spell_ = *before_surge_;
  tail_amount_ = 0;
  close(closed);
  // The caller goes on to add this interval.
  spell_ = {.watch = watch_,
            .start_ns = surge_start_,
            .end_ns = interval.start_ns,
            .resolution_ns = resolution_,
            .amount = surge_amount_ - interval.amount,
            .background = faint,
            .samples = samples,
            .open = true};
  spell_trigger_ = std::max(spell_trigger_, kContrast * faint / 1e9);
}

inline void SpellFinder::add_one(const Interval& interval, std::vector<Spell>& closed) {
  if (spell_.open && over_by(interval.amount > 0 ? interval.start_ns : interval.end_ns)) close(closed);
  seen_ = interval.end_ns;
  if (!spell_.open) return add_quiet(interval);
  if (interval.amount > 0) watch_for_surge(interval, closed);
  tail_amount_ += interval.amount;
  if (tail_amount_ > spell_trigger_ * static_cast<double>(interval.end_ns - spell_.end_ns)) {
    spell_.end_ns = interval.end_ns;
    spell_.amount += tail_amount_;
    if (++spell_.samples <= kSamplesToRelax) relax_trigger();
    tail_amount_ = 0;
  }
}

void SpellFinder::add(std::span<const Interval> intervals, const SignalSource& source, std::vector<Spell>& closed) {
  resolution_ = std::max<Nanos>(source.resolution_ns, 1);
  if (spell_.open) spell_.resolution_ns = resolution_;
  for (const Interval& interval : intervals) {
    if (interval.trust != Trust::none) [[likely]] {
      add_one(interval, closed);
    } else if (interval.amount > 0 && source.stale) {
      // The stillness before a stale counter's first jump was no sign of a low background.
      background_ns_ -= std::min({background_ns_, std::exchange(still_ns_, 0), static_cast<double>(resolution_)});
      add_one({interval.end_ns - resolution_, interval.end_ns, interval.amount, Trust::mean}, closed);
    } else if (spell_.open && over_by(interval.end_ns)) {
      close(closed);
    }
  }
}

double SpellFinder::background() const noexcept {
  return background_ns_ > 0 ? background_amount_ * 1e9 / background_ns_ : 0;
}

std::optional<Spell> SpellFinder::open() const {
  if (!spell_.open) return std::nullopt;
  Spell spell = spell_;
  spell.significant = significant();
  return spell;
}

void SpellFinder::sharpen(Spell& spell, const Series& series) const {
  const std::span<const Stretch> stretches = series.touching(spell.start_ns, spell.end_ns);
  if (stretches.size() < 2) return;
  const Stretch whole = sum_of(stretches);
  const double watched_ns = background_ns_ + static_cast<double>(spell.length());
  const double background = std::max(spell.background, background_amount_ * 1e9 / watched_ns);
  const double own_rate = whole.mean();
  // Of two Poisson rates, the higher is the likelier for counts above their logarithmic mean.
  const auto dividing_rate = [&](double lower) {
    return lower > 0 && own_rate > 2 * lower ? (own_rate - lower) / std::log(own_rate / lower) : 0;
  };
  const double most = std::min(thresholds_.least + 2 * background * to_seconds(spell.length()), spell.amount / 4);
  // A lone event waits long for company, so one at the start may be the first of a background not seen before.
  const Stretch* first = first_of_substance(
      stretches, [&](const Stretch& stretch) { return stretch.start_ns - whole.start_ns; },
      dividing_rate(std::max(background, thresholds_.grain * 1e9 / watched_ns)), most);
  const Stretch* last = first_of_substance(
      std::views::reverse(stretches), [&](const Stretch& stretch) { return whole.end_ns - stretch.end_ns; },
      dividing_rate(background), most);
  if (first == nullptr || last == nullptr || first > last) return;

  const Stretch inner = last - first > 1 ? sum_of({first + 1, last}) : Stretch{};
  const auto taken_up = [&](const Stretch& edge) {
    const Nanos length = edge.end_ns - edge.start_ns;
    if (edge.has_extremes() || inner.amount == 0 || length < 2 * spell.resolution_ns) return length;
    const double surplus = edge.amount - background * to_seconds(length);
    const double estimate = std::min(surplus / inner.mean() * 1e9, static_cast<double>(length));
    return std::max(static_cast<Nanos>(estimate), spell.resolution_ns);
  };
  const Nanos start = first->end_ns - taken_up(*first);
  if (first != &stretches.front() || start > first->start_ns) spell.start_ns = std::max(spell.start_ns, start);
  spell.end_ns = std::min(spell.end_ns, last->start_ns + taken_up(*last));
}

}  // namespace rdmascope::analysis
