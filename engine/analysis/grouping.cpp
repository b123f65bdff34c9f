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
constexpr double kIdle = 0.02;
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

/// A rare error, such as a timeout, may come once in each of several disturbances and so run from the first to the last.
/// Where a frequent one of its kind shows them apart, it gives no edges.
Spell confined(Spell spell, std::span<const Spell> all) {
  if (!is_error(spell.watch.symptom)) return spell;
  const Spell* denser = nullptr;
  for (const Spell& other : all) {
    const bool overlaps = other.start_ns < spell.end_ns && spell.start_ns < other.end_ns;
    if (!overlaps || much_coarser(spell.resolution_ns, other.resolution_ns)) continue;
    if (other.samples > 2 * spell.samples && other.length() < spell.length() / 2) denser = &other;
  }
  if (denser != nullptr) {
    spell.start_ns = std::max(spell.start_ns, denser->start_ns);
    spell.end_ns = std::min(spell.end_ns, denser->end_ns);
  }
  return spell;
}

}  // namespace

Nanos longest_look_back(Nanos resolution_ns) { return std::max(kLongestLookBack, kSamplesLookedBack * resolution_ns); }

Stretch traffic_before(const Series& bytes, Nanos start_ns, Nanos length, Nanos resolution_ns) {
  const Nanos reach =
      std::max(std::clamp(length, kShortestLookBack, kLongestLookBack), kSamplesLookedBack * resolution_ns);
  // The last sample before it may already hold its beginning.
  return bytes.between(start_ns - resolution_ns - reach, start_ns - resolution_ns);
}

bool same_sawtooth(const Spell& earlier, const Spell& later, const Series& bytes, Nanos bytes_resolution) {
  const Nanos lull = later.start_ns - earlier.end_ns;
  if (lull > kLongestLull || earlier.watch.symptom == Symptom::dip) return false;
  if (!later.significant && later.amount < 20 * later.background * to_seconds(lull)) return false;
  const bool brief = lull <= std::max(kSawtoothLull, earlier.length() / 4);
  const Stretch between = bytes.between(earlier.end_ns, later.start_ns);
  const Stretch before = traffic_before(bytes, earlier.start_ns, earlier.length(), bytes_resolution);
  if (!between.known() || bytes_resolution > lull / 2) return brief;

  const Stretch during = bytes.between(earlier.start_ns, earlier.end_ns);
  if (between.mean() < kIdle * during.mean()) return false;
  if (!before.known()) return brief;
  const bool depressed = during.mean() < before.busy() && !alike(during.mean(), before.busy());
  const bool raised = during.mean() > before.mean() && !alike(during.mean(), before.mean());
  if (!depressed && !raised) return brief;
  const bool as_fast = alike(between.busy(), before.busy());
  const bool no_fuller = between.mean() < before.mean() || alike(between.mean(), before.mean());
  if (as_fast && (no_fuller || !raised)) return false;
  if (brief) return true;
  if (depressed && between.busy() < before.busy() && !as_fast) return true;
  return raised && between.mean() > during.mean() - (during.mean() - before.mean()) / 3;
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
