#include "engine/analysis/grouping.h"

#include <algorithm>
#include <cmath>

namespace rdmascope::analysis {
namespace {

constexpr Nanos kShortestLookBack = 10 * kMillisecond;
constexpr Nanos kLongestLookBack = 100 * kMillisecond;
constexpr Nanos kSamplesLookedBack = 8;
/// Two rates that differ by less than this share of the larger are alike.
constexpr double kLikeness = 0.12;
/// A few events are a tooth only if chance would bring as many in the lull before them less than once in this many.
constexpr double kToothContrast = 20;
/// A signal's mean over idle and busy times is taken to be at least its rate while busy over this.
constexpr double kLongestIdleRatio = 8;
/// Fewer may be a short, sharp event that long samples dilute.
constexpr std::uint64_t kLeastFaintSamples = 3;
/// One symptom follows from another within a few round trips and queue fills.
constexpr Nanos kReaction = 100 * kMicrosecond;

bool alike(double a, double b) { return std::abs(a - b) <= kLikeness * std::max(a, b); }

bool has_symptom(const Group& group, Symptom symptom) {
  return std::ranges::any_of(group.spells, [&](const Spell& spell) { return spell.watch.symptom == symptom; });
}

double amount_of(const Group& group) {
  double amount = 0;
  for (const Spell& spell : group.spells) amount = std::max(amount, spell.amount);
  return amount;
}

/// `small` is no longer than `large`.
bool belong_together(const Group& large, const Group& small) {
  if (large.direction && small.direction && large.direction != small.direction) return false;
  const Nanos overlap = std::min(large.end_ns, small.end_ns) - std::max(large.start_ns, small.start_ns);
  if (much_coarser(small.resolution_ns, large.resolution_ns)) return false;
  if (much_coarser(large.resolution_ns, small.resolution_ns)) {
    return overlap > 0 && large.direction && !explained_by(large.length(), large.resolution_ns, small.length());
  }
  const Nanos resolution = std::max(large.resolution_ns, small.resolution_ns);
  const bool kin =
      std::ranges::any_of(small.spells, [&](const Spell& spell) { return has_symptom(large, spell.watch.symptom); });
  if (kin) return overlap >= -std::max(kShortLull, 3 * resolution);
  // Congestion in the middle of long-lasting errors is another matter, unless the errors can account for it.
  if (!large.direction && small.direction && small.length() < large.length() / 3 &&
      amount_of(small) > 3 * amount_of(large)) {
    return false;
  }
  const Nanos slack = std::max(kReaction, 2 * resolution);
  return overlap >= (small.length() < large.length() / 4 ? -slack : small.length() / 3);
}

void absorb(Group& large, const Group& small) {
  large.spells.insert(large.spells.end(), small.spells.begin(), small.spells.end());
  large.start_ns = std::min(large.start_ns, small.start_ns);
  large.end_ns = std::max(large.end_ns, small.end_ns);
  if (!large.direction) large.direction = small.direction;
}

enum class Lull : std::uint8_t { telling_nothing, recovered, disturbed };

/// What the traffic did between a spell and `until`.
Lull judge_lull(const Spell& spell, Nanos until, const PortView& port, Direction direction) {
  const Series& bytes = port.series[bytes_of(direction)];
  const Nanos resolution = port.info.signals[bytes_of(direction)].resolution_ns;
  const Stretch before = traffic_before(port, direction, spell.start_ns, spell.length());
  const Stretch during = bytes.between(spell.start_ns, spell.end_ns);
  const Stretch lull = bytes.between(spell.end_ns, until);
  if (!lull.known() || resolution > (until - spell.end_ns) / 2) return Lull::telling_nothing;
  if (lull.mean() < kIdle * during.mean()) return Lull::recovered;

  const bool depressed = during.mean() < before.busy() && !alike(during.mean(), before.busy());
  const bool raised = during.mean() > before.mean() && !alike(during.mean(), before.mean());
  if (!before.known() || (!depressed && !raised)) return Lull::telling_nothing;
  const bool as_fast = alike(lull.busy(), before.busy());
  const bool no_fuller = lull.mean() < before.mean() || alike(lull.mean(), before.mean());
  if (as_fast && (no_fuller || !raised)) return Lull::recovered;
  // A rate limiter only climbs during a lull. Traffic that falls further, or stops, is the application's doing.
  const bool stopped = lull.low < std::max(during.low / 2.0, kIdle * during.mean());
  const bool still_depressed =
      depressed && !stopped && before.busy() - lull.busy() > (before.busy() - during.mean()) / 3;
  const bool still_raised = raised && !is_error(spell.watch.symptom) && !stopped &&
                            during.mean() - lull.mean() < (during.mean() - before.mean()) / 3;
  return still_depressed || still_raised ? Lull::disturbed : Lull::telling_nothing;
}

/// A rare error, such as a timeout, may come once in each of several disturbances and so run from the first to the
/// last. Where a frequent one of its kind shows them apart, it gives no edges.
Spell confined(Spell spell, std::span<const Spell> all) {
  if (!is_error(spell.watch.symptom)) return spell;
  const Spell* denser = nullptr;
  bool apart = false;
  for (const Spell& other : all) {
    const bool overlaps = other.start_ns < spell.end_ns && spell.start_ns < other.end_ns;
    if (!overlaps || much_coarser(spell.resolution_ns, other.resolution_ns)) continue;
    if (other.samples <= 2 * spell.samples) continue;
    apart |= other.length() < spell.length() / 2 || (denser != nullptr && denser->watch.signal == other.watch.signal);
    if (denser == nullptr || other.samples > denser->samples) denser = &other;
  }
  if (apart) {
    spell.start_ns = std::max(spell.start_ns, denser->start_ns);
    spell.end_ns = std::min(spell.end_ns, denser->end_ns);
  }
  return spell;
}

}  // namespace

Nanos longest_look_back(Nanos resolution_ns) { return std::max(kLongestLookBack, kSamplesLookedBack * resolution_ns); }

Stretch traffic_before(const PortView& port, Direction direction, Nanos start_ns, Nanos length) {
  const Nanos sample = port.info.signals[bytes_of(direction)].resolution_ns;
  // The sample next to an episode may hold a part of it.
  Nanos until = start_ns - sample;
  const Nanos earliest = until - longest_look_back(sample);

  std::vector<std::pair<Nanos, Nanos>> disturbed{{earliest, earliest}};  // Until when, and from when.
  for (const Told& told : port.told) {
    if (told.recovered_ns < earliest || told.end_ns > start_ns || told.direction.value_or(direction) != direction)
      continue;
    disturbed.emplace_back(told.recovered_ns + sample, told.start_ns - sample);
  }
  for (const Spell& spell : port.untold) {
    if (spell.end_ns < earliest || spell.end_ns > start_ns) continue;
    if (!is_error(spell.watch.symptom) && spell.watch.direction != direction) continue;
    disturbed.emplace_back(spell.end_ns + sample, spell.start_ns - sample);
  }
  std::ranges::sort(disturbed, std::greater{});

  std::vector<Stretch> calm;
  Nanos wanted = std::max(std::clamp(length, kShortestLookBack, kLongestLookBack), kSamplesLookedBack * sample);
  for (const auto& [calm_since, calm_until] : disturbed) {
    if (const Nanos from = std::max(calm_since, until - wanted); from < until) {
      calm.push_back(port.series[bytes_of(direction)].between(from, until));
      wanted -= until - from;
    }
    until = std::min(until, calm_until);
  }
  return sum_of(calm);
}

bool same_sawtooth(const Spell& earlier, const Spell& later, const PortView& port) {
  const Nanos lull = later.start_ns - earlier.end_ns;
  if (lull > kLongestLull || earlier.watch.symptom == Symptom::dip) return false;
  if (!later.significant && later.amount < kToothContrast * later.background * to_seconds(lull)) return false;
  const Direction own = earlier.watch.direction;
  Lull traffic = judge_lull(earlier, later.start_ns, port, own);
  if (traffic == Lull::telling_nothing && is_error(earlier.watch.symptom)) {
    traffic = judge_lull(earlier, later.start_ns, port, own == Direction::rx ? Direction::tx : Direction::rx);
  }
  if (traffic == Lull::recovered) return false;
  // A sender that ignores CNPs does not back off, so it draws no sawtooth.
  if (traffic == Lull::telling_nothing && earlier.watch.symptom == Symptom::ignored && later.significant) return false;
  return traffic == Lull::disturbed || lull <= std::max(kSawtoothLull, earlier.length() / 4);
}

bool comes_with_traffic(const Spell& spell, double background, const PortView& port) {
  if (is_error(spell.watch.symptom) || spell.watch.symptom == Symptom::dip || spell.samples < kLeastFaintSamples)
    return false;
  if (spell.rate() >= thresholds_for(spell.watch.signal, port.info.rate_bps).faint) return false;
  if (spell.rate() < kLongestIdleRatio * background) return true;
  const Series& bytes = port.series[bytes_of(spell.watch.direction)];
  // Random events begin a few of their spacings after the traffic does.
  const Nanos delay = 4 * spell.length() / static_cast<Nanos>(spell.samples) + 2 * spell.resolution_ns;
  const Stretch before = bytes.between(spell.start_ns - delay, spell.start_ns);
  return before.low < bytes.between(spell.start_ns, spell.end_ns).mean() / kLongestIdleRatio;
}

std::vector<Group> group_spells(std::span<const Spell> spells) {
  std::vector<Group> groups;
  for (const Spell& whole : spells) {
    const Spell spell = confined(whole, spells);
    groups.push_back({{spell}, spell.start_ns, spell.end_ns, spell.resolution_ns});
    if (!is_error(spell.watch.symptom)) groups.back().direction = spell.watch.direction;
  }
  for (std::size_t before = 0; before != groups.size();) {
    before = groups.size();
    std::ranges::stable_sort(groups, std::greater{}, &Group::length);
    std::vector<Group> merged;
    for (Group& group : groups) {
      const auto home = std::ranges::find_if(merged, [&](const Group& large) { return belong_together(large, group); });
      if (home == merged.end()) {
        merged.push_back(std::move(group));
      } else {
        absorb(*home, group);
      }
    }
    groups = std::move(merged);
  }
  std::ranges::stable_sort(groups, {}, &Group::start_ns);
  return groups;
}

}  // namespace rdmascope::analysis
