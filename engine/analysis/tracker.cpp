#include "engine/analysis/tracker.h"

#include <algorithm>
#include <limits>

#include "engine/analysis/causes.h"
#include "engine/analysis/measure.h"

namespace rdmascope::analysis {
namespace {

constexpr Nanos kForEver = std::numeric_limits<Nanos>::max();
constexpr std::size_t kBuckets = 4096;
/// A group waits for a burst that overlaps it for this long. A longer burst is a condition, and not its side effect.
constexpr Nanos kLongestWait = kSecond;
constexpr double kOutweighs = 8;

bool has(const Group& group, auto predicate) {
  return std::ranges::any_of(group.bursts, [&](const Burst& burst) { return predicate(burst.watch); });
}

bool has_direction(const Group& group, Direction direction) {
  return has(group, [&](const Watch& watch) { return watch.direction == direction; });
}

std::optional<Direction> congestion_of(const Group& group) {
  for (const Burst& burst : group.bursts) {
    if (!is_error(burst.watch.symptom)) return burst.watch.direction;
  }
  return std::nullopt;
}

Group group_of(const Burst& burst) { return {burst, {burst}, burst.resolution_ns}; }

/// The two directions are congested apart. Errors of both go together, since one fault shows in both.
bool belong_together(const Group& a, const Group& b, Nanos merge_gap) {
  if (much_coarser(a.resolution_ns, b.resolution_ns) || much_coarser(b.resolution_ns, a.resolution_ns)) return false;
  const std::optional<Direction> of_a = congestion_of(a);
  const std::optional<Direction> of_b = congestion_of(b);
  if (of_a && of_b ? of_a != of_b : (of_a && !has_direction(b, *of_a)) || (of_b && !has_direction(a, *of_b)))
    return false;
  const bool same_symptom = has(
      a, [&](const Watch& one) { return has(b, [&](const Watch& other) { return one.symptom == other.symptom; }); });
  // One cause right after another is two episodes.
  return a.overlap(b) >= (same_symptom ? -merge_gap : std::min(a.length(), b.length()) / 2);
}

void widen(Span& span, const Span& other) {
  span = {std::min(span.start_ns, other.start_ns), std::max(span.end_ns, other.end_ns)};
}

void absorb(Group& group, const Group& other) {
  widen(group, other);
  group.resolution_ns = std::max(group.resolution_ns, other.resolution_ns);
  for (const Burst& burst : other.bursts) {
    const auto same =
        std::ranges::find(group.bursts, burst.watch.signal, [](const Burst& one) { return one.watch.signal; });
    if (same == group.bursts.end()) {
      group.bursts.push_back(burst);
      continue;
    }
    if (burst.start_ns < same->start_ns) same->before = burst.before;
    widen(*same, burst);
    same->covered_ns += burst.covered_ns;
    same->unobserved_ns += burst.unobserved_ns;
    same->amount += burst.amount;
    same->samples += burst.samples;
    same->load.add(burst.load);
  }
}

void merge_into(std::vector<Group>& groups, const Burst& burst, Nanos merge_gap) {
  // A few slow errors, such as timeouts, would chain the bursts of those that come fast. They are counted in them.
  const auto outweighs = [&](const Burst& other) {
    return is_error(other.watch.symptom) && other.overlap(burst) > 0 && other.amount >= kOutweighs * burst.amount &&
           !much_coarser(other.resolution_ns, burst.resolution_ns);
  };
  const auto holds_more = [&](const Group& group) { return std::ranges::any_of(group.bursts, outweighs); };
  if (burst.watch.symptom == Symptom::loss && std::ranges::any_of(groups, holds_more)) return;
  Group merged = group_of(burst);
  const auto absorbed = [&](const Group& group) {
    const bool together = belong_together(merged, group, merge_gap);
    if (together) absorb(merged, group);
    return together;
  };
  while (std::erase_if(groups, absorbed) != 0) {
  }
  groups.push_back(std::move(merged));
}

}  // namespace

void Tracker::add(Signal signal, std::span<const Interval> intervals) {
  const PortInfo& info = history_.info;
  history_.series[signal].append(intervals);
  // A counter of the whole link makes episodes on the port that owns it, and not again on each of its VFs.
  if (const Watch* watch = watch_of(signal); watch != nullptr && info.owns(signal) && applies(signal, info)) {
    if (finder_of_[signal] == nullptr) finder_of_[signal] = &finders_.emplace_back(*watch, history_);
    finder_of_[signal]->add(intervals);
  }
  for (const Direction direction : {Direction::rx, Direction::tx}) {
    const auto watched = [&](const Watch& watch) {
      return !is_error(watch.symptom) && info.has(watch.signal) && applies(watch.signal, info);
    };
    if (signal != bytes_of(direction) || std::ranges::any_of(kWatches, watched)) continue;
    dip_finders_[static_cast<std::size_t>(direction)].add(intervals, history_.resolution(signal), ended_);
  }
}

std::optional<Nanos> Tracker::reached(Signal signal) const {
  const PortInfo& info = history_.info;
  const rate::SignalSource& source = info.signals[signal];
  const Nanos until = std::max(source.until_ns, info.first_ns);
  const bool stalled = info.last_ns - until > rate::kStallTimeout + 2 * source.resolution_ns;
  return source.live && !stalled ? std::optional(until) : std::nullopt;
}

bool Tracker::is_over(const Group& group) const {
  const Nanos merge_gap = history_.parameters.merge_gap;
  for (const SignalDef& def : kSignals) {
    const std::optional<Nanos> until = reached(def.signal);
    const Nanos margin =
        much_coarser(history_.resolution(def.signal), group.resolution_ns) ? 0 : 3 * group.resolution_ns;
    if (def.signal == Signal::rx_packets || def.signal == Signal::tx_packets || !until) continue;
    if (*until < group.end_ns + margin) return false;
    const BurstFinder* finder = finder_of_[def.signal];
    if (finder == nullptr || finder->settled_ns() > group.end_ns + merge_gap) continue;
    const Burst* open = finder->open();
    if (open == nullptr) {
      if (margin != 0 && *until < group.end_ns + kLongestWait) return false;
    } else if (belong_together(group, group_of(*open), merge_gap)) {
      const bool same = has(group, [&](const Watch& watch) { return watch.symptom == open->watch.symptom; });
      if (same || open->end_ns < group.end_ns + std::max(kLongestWait, 4 * group.length())) return false;
    }
  }
  return !reached(bytes_of(group.bursts[0].watch.direction)) || recovery_seen(group, history_);
}

/// Whether a group of slow samples only repeats what faster ones have shown, as evidence of their episodes.
bool Tracker::is_repeat(const Group& group, std::span<const Group> others) const {
  const std::optional<Direction> congestion = congestion_of(group);
  if (!congestion && group.length() > 2 * group.resolution_ns + group.resolution_ns / 2) return false;
  const auto shows_it = [&](const Group& other) {
    const bool related = congestion ? congestion_of(other) == congestion
                                    : has(group, [&](const Watch& one) { return has_direction(other, one.direction); });
    return related && much_coarser(group.resolution_ns, other.resolution_ns) && group.overlap(other) > 0;
  };
  return std::ranges::any_of(others, shows_it) ||
         std::ranges::any_of(finest_, [&](const std::optional<Group>& other) { return other && shows_it(*other); });
}

std::vector<Group> Tracker::with_open_bursts() const {
  std::vector<Group> groups = groups_;
  for (const BurstFinder& finder : finders_) {
    if (finder.open() != nullptr) merge_into(groups, *finder.open(), history_.parameters.merge_gap);
  }
  return groups;
}

void Tracker::emit_groups(const Emit& emit, bool all) {
  std::ranges::stable_sort(ended_, {}, &Burst::end_ns);
  for (const Burst& burst : std::exchange(ended_, {})) merge_into(groups_, burst, history_.parameters.merge_gap);
  std::ranges::stable_sort(groups_, {},
                           [](const Group& group) { return std::pair(group.end_ns, group.resolution_ns); });
  Nanos finest = kForEver;
  for (const Watch& watch : kWatches) {
    if (history_.info.has(watch.signal)) finest = std::min(finest, history_.resolution(watch.signal));
  }
  std::vector<Group> waiting;
  for (const Group& group : groups_) {
    if (!all && !is_over(group)) {
      waiting.push_back(group);
    } else if (!much_coarser(group.resolution_ns, finest)) {
      Episode episode = diagnose(group, history_);
      finest_[static_cast<std::size_t>(episode.direction)] = group;
      emit(std::move(episode));
    } else if (!is_repeat(group, with_open_bursts())) {
      emit(diagnose(group, history_));
    }
  }
  groups_ = std::move(waiting);
}

void Tracker::forget() {
  Nanos needed = kForEver;
  for (const SignalDef& def : kSignals) {
    const BurstFinder* finder = finder_of_[def.signal];
    if (finder != nullptr && (reached(def.signal) || finder->open() != nullptr))
      needed = std::min(needed, finder->settled_ns());
    if (def.topic != Topic::traffic || def.unit == Unit::bytes)
      needed = std::min(needed, reached(def.signal).value_or(kForEver));
  }
  Nanos searched = history_.info.last_ns;
  for (const Watch& watch : kWatches) searched = std::min(searched, reached(watch.signal).value_or(kForEver));
  searched -= history_.lookback(Direction::rx);
  for (const DipFinder& finder : dip_finders_) needed = std::min(needed, finder.rising_since().value_or(kForEver));
  for (const Group& group : groups_) needed = std::min(needed, group.start_ns);
  needed = std::min(needed, history_.info.last_ns) -
           std::max(history_.lookback(Direction::rx), history_.lookback(Direction::tx));
  for (const SignalDef& def : kSignals) {
    Series& series = history_.series[def.signal];
    // A slow sample of the wire is compared with the port's own bytes in all of its time.
    const Nanos keep = 3 * std::max(history_.resolution(def.signal), history_.resolution(Signal::wire_rx_bytes));
    if (series.all().size() > 64 && series.all()[series.all().size() / 2].end_ns < needed - keep)
      series.forget_before(needed - keep);
    if (!series.crowded(kBuckets)) continue;
    // What has been searched for bursts keeps its detail near their edges, and the rest keeps it evenly.
    std::vector<Nanos> moments = edges();
    moments.push_back(series.all().back().end_ns);
    std::ranges::sort(moments);
    series.thin({moments, kBuckets, searched,
                 std::max<Nanos>(1, (moments.back() - searched) / static_cast<Nanos>(kBuckets / 2))});
  }
}

void Tracker::settle(const Emit& emit) {
  for (const Watch& watch : kWatches) {
    if (finder_of_[watch.signal] == nullptr) continue;
    // A sample is judged with the traffic in it, and a marked one also with the sample after it.
    const bool marks = watch.symptom == Symptom::marked;
    Nanos until = kForEver;
    for (const Signal signal :
         {watch.signal, bytes_of(watch.direction), marks ? history_.load_signal() : watch.signal}) {
      const Nanos margin = marks ? 2 * std::max(history_.resolution(signal), history_.resolution(watch.signal)) : 0;
      until = std::min(until, reached(signal).value_or(kForEver) - margin);
    }
    finder_of_[watch.signal]->advance(until, ended_);
  }
  if (!ended_.empty() || !groups_.empty()) emit_groups(emit, false);
  forget();
}

void Tracker::finish(const Emit& emit) {
  for (BurstFinder& finder : finders_) finder.finish(ended_);
  for (DipFinder& finder : dip_finders_) finder.close(ended_);
  emit_groups(emit, true);
}

std::vector<Episode> Tracker::open_episodes() const {
  std::vector<Episode> episodes;
  const std::vector<Group> groups = with_open_bursts();
  for (const Group& group : groups) {
    if (is_repeat(group, groups)) continue;
    Episode& episode = episodes.emplace_back(diagnose(group, history_));
    episode.ongoing = std::ranges::any_of(group.bursts, [&](const Burst& burst) {
      const BurstFinder* finder = finder_of_[burst.watch.signal];
      return finder != nullptr && finder->open() != nullptr && finder->open()->end_ns == burst.end_ns &&
             finder->active();
    });
  }
  return episodes;
}

std::vector<Nanos> Tracker::edges() const {
  std::vector<Nanos> edges;
  for (const Group& group : with_open_bursts()) edges.insert(edges.end(), {group.start_ns, group.end_ns});
  return edges;
}

}  // namespace rdmascope::analysis
