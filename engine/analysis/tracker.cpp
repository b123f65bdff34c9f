#include "engine/analysis/tracker.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "engine/analysis/screen.h"

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kStretchesKept = 2048;
constexpr Nanos kMostStretchesForLaggards = 8192;
/// With more spells waiting than this, episodes are told without waiting for slow streams.
constexpr std::size_t kMostSpellsWaiting = 256;
/// How long a stream may lag behind the port's others, beyond its own period, before it is no longer waited for.
constexpr Nanos kLongestLag = 2 * kLongestRefresh + kSecond;

bool same(const Spell& a, const Spell& b) {
  return a.watch.signal == b.watch.signal && a.start_ns <= b.end_ns && b.start_ns < a.end_ns;
}

}  // namespace

bool Tracker::blind(Direction direction) const {
  return std::ranges::none_of(kWatches, [&](const Watch& watch) {
    // InfiniBand has no counter for congestion on the way in, so there its absence is no lack.
    const bool telling = watch.direction == direction || watch.symptom == Symptom::starved;
    return telling && !is_error(watch.symptom) && port_.has(watch.signal);
  });
}

void Tracker::add(Signal signal, std::span<const Interval> intervals) {
  const SignalSource& source = port_.signals[signal];
  if (signal == Signal::rx_bytes || signal == Signal::tx_bytes) {
    series_[signal].append(intervals);
    const Direction direction = signal == Signal::rx_bytes ? Direction::rx : Direction::tx;
    if (blind(direction)) dips_[static_cast<std::size_t>(direction)].add(intervals, source.resolution_ns, closed_);
    return;
  }
  std::optional<SpellFinder>& finder = finders_[signal];
  if (!finder) {
    const auto* watch = std::ranges::find(kWatches, signal, &Watch::signal);
    // Ethernet has no credits, whatever the driver shows in that counter.
    if (watch == kWatches.end() || (signal == Signal::xmit_wait && port_.link_layer == LinkLayer::ethernet)) return;
    finder.emplace(*watch, thresholds_for(signal, port_.rate_bps));
  }
  series_[signal].append(intervals);
  finder->add(intervals, source, closed_);
}

bool Tracker::awaited(Signal signal) const {
  const SignalSource& source = port_.signals[signal];
  if (!source.present || signal == Signal::rx_packets || signal == Signal::tx_packets) return false;
  // An ended stream may go on in the next file.
  const Nanos patience = (source.live ? kLongestLag : 0) + 3 * source.resolution_ns + kLongestLull;
  return port_.last_ns - std::max(source.until_ns, port_.first_ns) <= patience;
}

std::vector<Spell> Tracker::open_spells() const {
  std::vector<Spell> spells;
  for (const std::optional<SpellFinder>& finder : finders_.items) {
    if (const auto spell = finder ? finder->open() : std::nullopt) spells.push_back(*spell);
  }
  for (const DipFinder& finder : dips_) {
    if (const auto spell = finder.open()) spells.push_back(*spell);
  }
  return spells;
}

/// False if the spell is background, or too small to stand alone and goes on from no other.
bool Tracker::chain(const Spell& spell, std::vector<Spell>& spells) const {
  const std::optional<SpellFinder>& finder = finders_[spell.watch.signal];
  if (finder && comes_with_traffic(spell, finder->background(), view())) return false;
  const auto earlier = std::find_if(spells.rbegin(), spells.rend(),
                                    [&](const Spell& other) { return other.watch.signal == spell.watch.signal; });
  if (earlier != spells.rend() && same_sawtooth(*earlier, spell, view())) {
    earlier->end_ns = spell.end_ns;
    earlier->amount += spell.amount;
    earlier->samples += spell.samples;
    return true;
  }
  if (spell.significant) spells.push_back(spell);
  return spell.significant;
}

void Tracker::chain_closed(bool all) {
  std::erase_if(closed_, [&](const Spell& spell) {
    const Signal bytes = bytes_of(spell.watch.direction);
    const SignalSource& source = port_.signals[bytes];
    if (!all && awaited(bytes) && source.resolution_ns < kLongestLull && source.until_ns < spell.end_ns) return false;
    if (!chain(spell, chained_)) finders_[spell.watch.signal]->dismiss(spell);
    return true;
  });
}

std::vector<Group> Tracker::groups_of(std::vector<Spell> spells) const {
  for (Spell& spell : spells) {
    if (const auto& finder = finders_[spell.watch.signal]) finder->sharpen(spell, series_[spell.watch.signal]);
  }
  return group_spells(spells);
}

bool Tracker::ripe(const Group& group, std::span<const Spell> unsettled) const {
  const Nanos safe_from = group.end_ns + std::max(kLongestLull, 4 * group.resolution_ns);
  for (const SignalDef& def : kSignals) {
    const SignalSource& source = port_.signals[def.signal];
    const Nanos needed = much_coarser(source.resolution_ns, group.resolution_ns) ? group.end_ns : safe_from;
    if (source.until_ns < needed && awaited(def.signal)) return false;
  }
  const bool may_grow = std::ranges::any_of(unsettled, [&](const Spell& spell) {
    const bool only_evidence = is_error(spell.watch.symptom) && much_coarser(spell.resolution_ns, group.resolution_ns);
    return spell.start_ns <= safe_from && group.admits(spell.watch) && !only_evidence && awaited(spell.watch.signal);
  });
  return !may_grow && (find_recovery(group, view()).settled || port_.last_ns - safe_from > 3 * kLongestLag);
}

/// Whether it is only what a slow stream saw of episodes that a fast one has shown.
bool Tracker::told_in_finer_detail(const Group& group) const {
  Nanos first = group.end_ns;
  Nanos last = group.start_ns;
  for (const Told& told : told_) {
    if (!much_coarser(group.resolution_ns, told.resolution_ns)) continue;
    if (told.start_ns >= group.end_ns || told.end_ns <= group.start_ns) continue;
    first = std::min(first, told.start_ns);
    last = std::max(last, told.end_ns);
  }
  return first < last && explained_by(group.length(), group.resolution_ns, last - first);
}

void Tracker::tell(bool all, const Found& found) {
  std::vector<Spell> unsettled = open_spells();
  unsettled.insert(unsettled.end(), closed_.begin(), closed_.end());
  std::vector<Spell> evidence = chained_;
  std::ranges::copy_if(unsettled, std::back_inserter(evidence), &Spell::significant);
  const bool overfull = chained_.size() > kMostSpellsWaiting;
  const Nanos newest = chained_.back().start_ns;

  // Finer groups go first, since they may account for coarser ones.
  std::vector<Group> groups = groups_of(chained_);
  std::ranges::stable_sort(groups, {},
                           [](const Group& group) { return std::bit_width<std::uint64_t>(group.resolution_ns); });
  std::vector<const Group*> waiting;
  for (const Group& group : groups) {
    const bool waits_for_finer = std::ranges::any_of(waiting, [&](const Group* other) {
      return other->start_ns < group.end_ns && much_coarser(group.resolution_ns, other->resolution_ns);
    });
    const bool forced = all || (overfull && group.end_ns < newest);
    if (!forced && (waits_for_finer || !ripe(group, unsettled))) {
      waiting.push_back(&group);
      continue;
    }
    if (!told_in_finer_detail(group)) {
      Episode episode = diagnose(group, evidence, view());
      const Nanos recovered = group.end_ns + episode.throughput.recovery_ns.value_or(0);
      told_.push_back({group.start_ns, group.end_ns, recovered, group.resolution_ns, group.direction});
      found(std::move(episode));
      if (told_.size() > 4 * kMostSpellsWaiting) told_.pop_front();
    }
    for (const Spell& spell : group.spells) std::erase_if(chained_, [&](const Spell& own) { return same(own, spell); });
  }
}

std::vector<Nanos> Tracker::moments() const {
  std::vector<Nanos> times;
  const std::vector<Spell> open = open_spells();
  for (const std::vector<Spell>* spells : {&closed_, &chained_, &open}) {
    for (const Spell& spell : *spells) times.insert(times.end(), {spell.start_ns, spell.end_ns});
  }
  for (const SignalSource& source : port_.signals.items) {
    if (source.held_ns) times.push_back(*source.held_ns);
  }
  times.push_back(port_.last_ns);
  std::ranges::sort(times);
  return times;
}

void Tracker::tidy() {
  if (std::ranges::none_of(series_.items, [](const Series& series) { return series.crowded(kStretchesKept); })) return;
  const std::vector<Nanos> times = moments();
  Nanos oldest = times.front();
  for (const SignalDef& def : kSignals) {
    if (awaited(def.signal)) oldest = std::min(oldest, std::max(port_.signals[def.signal].until_ns, port_.first_ns));
  }
  for (const SignalDef& def : kSignals) {
    Series& series = series_[def.signal];
    if (!series.crowded(kStretchesKept)) continue;
    const SignalSource& own = port_.signals[def.signal];
    // A stream that lags will want to see this one at its own resolution.
    Series::Detail detail{.moments = times, .stretches = kStretchesKept, .widest = kLongestRefresh};
    for (const Watch& watch : kWatches) {
      const SignalSource& other = port_.signals[watch.signal];
      const Nanos until = std::max(other.until_ns, port_.first_ns);
      if (!awaited(watch.signal) || other.held_ns || own.until_ns - until < 4 * other.resolution_ns) continue;
      detail.even_from = std::min(detail.even_from, until);
      detail.widest = std::min(detail.widest, other.resolution_ns);
    }
    if (detail.even_from < own.until_ns) {
      detail.widest = std::max(detail.widest, (own.until_ns - detail.even_from) / kMostStretchesForLaggards + 1);
    }
    series.forget_before(oldest - longest_look_back(own.resolution_ns) - own.resolution_ns);
    series.thin(detail);
  }
}

void Tracker::settle(const Found& found) {
  chain_closed(closed_.size() > kMostSpellsWaiting);
  // Nothing is ripe before the slowest stream has passed its end, which is cheap to rule out.
  Nanos heard = port_.last_ns;
  for (const SignalDef& def : kSignals) {
    if (!chained_.empty() && awaited(def.signal)) heard = std::min(heard, port_.signals[def.signal].until_ns);
  }
  const bool any_over = std::ranges::any_of(
      chained_, [&](const Spell& spell) { return spell.end_ns <= std::min(heard, port_.last_ns - kLongestLull); });
  if (any_over || chained_.size() > kMostSpellsWaiting) tell(false, found);
  tidy();
}

void Tracker::finish(const Found& found) {
  for (std::optional<SpellFinder>& finder : finders_.items) {
    if (finder) finder->close(closed_);
  }
  for (DipFinder& finder : dips_) finder.close(closed_);
  chain_closed(true);
  if (!chained_.empty()) tell(true, found);
}

std::vector<Episode> Tracker::open_episodes() const {
  std::vector<Spell> spells = chained_;
  for (const Spell& spell : closed_) chain(spell, spells);
  const std::vector<Spell> open = open_spells();
  for (const Spell& spell : open) chain(spell, spells);
  std::vector<Episode> episodes;
  for (const Group& group : groups_of(spells)) {
    Episode& episode = episodes.emplace_back(diagnose(group, spells, view()));
    episode.ongoing |= std::ranges::any_of(open, [&](const Spell& spell) {
      return std::ranges::any_of(group.spells, [&](const Spell& own) { return same(own, spell); });
    });
  }
  return episodes;
}

}  // namespace rdmascope::analysis
