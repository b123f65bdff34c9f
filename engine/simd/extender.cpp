#include "engine/simd/extender.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <tuple>

#include "engine/model/roles.h"

namespace rdmascope::simd {
namespace {

constexpr Nanos kNever = Nanos{1} << 62;
constexpr Nanos kUpdateSlack = 100 * kMicrosecond;  // Hardware adds to its counters in batches.
constexpr unsigned kFramesBetweenSnapshots = 64;
constexpr std::uint8_t kDipsTolerated = 3;
// From here on a sum could overflow, which the kernels don't check.
constexpr std::uint64_t kHuge = std::uint64_t{1} << 63;

auto kind_of(const Counter& counter, std::uint64_t rate_bps) {
  return std::tuple(counter.behaviour, counter.bits, max_per_second(counter, rate_bps), counter.refresh_ns);
}

Run run_from(std::uint32_t begin, const Counter& counter, std::uint64_t rate_bps) {
  const double per_ns = max_per_second(counter, rate_bps) / kSecond;
  const double wrap_ns = (static_cast<double>(counter.mask()) + 1) / per_ns;
  const bool overflows = counter.behaviour == Behaviour::wraps || counter.behaviour == Behaviour::clears_on_read;
  return {.begin = begin,
          .behaviour = counter.behaviour,
          .mask = counter.mask(),
          // A reset looks like a wrap this small only if the counter happened to be that close to its top.
          .small_wrap = std::max<std::uint64_t>(counter.mask() >> 16, 4095),
          .most_per_ns = per_ns * kBondAllowance,
          .slack_ns = counter.refresh_ns + kUpdateSlack,
          .wrap_ns = overflows && wrap_ns < static_cast<double>(kNever) ? static_cast<Nanos>(wrap_ns) : kNever};
}

bool sticks(const Run& run) {
  return run.behaviour == Behaviour::saturates || run.behaviour == Behaviour::clears_on_read;
}

bool could_hide_a_wrap(const Run& run, Nanos elapsed) {
  return run.behaviour == Behaviour::wraps && elapsed + run.slack_ns >= run.wrap_ns;
}

}  // namespace

void order_for_speed(std::vector<Counter>& counters) {
  std::ranges::stable_sort(counters, {}, [](const Counter& counter) { return kind_of(counter, 0); });
}

Extender::Extender(std::span<const Counter> counters, std::uint64_t rate_bps)
    : count_(counters.size()),
      totals_(count_),
      safe_gap_(kNever),
      shortest_wrap_(kNever),
      readings_(2 * padded_lanes(count_)),
      excess_(count_),
      tops_(count_),
      kept_(count_),
      flags_(count_),
      errors_(count_),
      rare_(count_),
      origins_(count_),
      lanes_(count_),
      older_{LaneArray<std::uint64_t>(count_)},
      newer_{LaneArray<std::uint64_t>(count_)} {
  for (std::uint32_t i = 0; i < count_; ++i) {
    if (i == 0 || kind_of(counters[i], rate_bps) != kind_of(counters[i - 1], rate_bps)) {
      const Run& run = runs_.emplace_back(run_from(i, counters[i], rate_bps));
      shortest_wrap_ = std::min(shortest_wrap_, run.wrap_ns);
      if (run.behaviour == Behaviour::wraps) safe_gap_ = std::min(safe_gap_, run.wrap_ns - run.slack_ns);
    }
    runs_.back().end = i + 1;
  }
  raw_ = readings_.data();
  previous_ = raw_ + padded_lanes(count_);
  const auto wraps = [](const Counter& counter) { return counter.behaviour == Behaviour::wraps; };
  fast_ = {.count = count_,
           .plain = static_cast<std::size_t>(std::ranges::find_if_not(counters, wraps) - counters.begin()),
           .excess = excess_.data(),
           .tops = tops_.data(),
           .kept = kept_.data()};
  set_fast_limits(0);
}

/// An increase is ordinary if it is plausible even when two reads come at half their usual `interval`.
void Extender::set_fast_limits(Nanos interval) noexcept {
  fast_from_ = interval / 2;
  for (const Run& run : runs_) {
    const std::uint64_t ordinary = std::bit_floor(std::min(run.limit(fast_from_), run.mask / 2) + 1) - 1;
    for (std::size_t i = run.begin; i < run.end; ++i) {
      excess_[i] = run.behaviour == Behaviour::gauge ? 0 : ~ordinary;
      tops_[i] = sticks(run) ? run.mask : ~std::uint64_t{0};
      kept_[i] = run.behaviour == Behaviour::clears_on_read ? 0 : ~std::uint64_t{0};
    }
  }
}

void Extender::extend_slow(Nanos start, Nanos end) noexcept {
  const Nanos elapsed = has_snapshot_ ? end - previous_start_ : 0;
  const bool changed = advance({.runs = runs_,
                                .raw = raw_,
                                .previous = previous_,
                                .totals = totals_.data(),
                                .flags = flags_.data(),
                                .recent_totals = older_.totals.data(),
                                .recent_ns = previous_start_ - older_.at,
                                .elapsed_ns = elapsed,
                                .rare = rare_.data()});
  if (changed || needs_review_ || elapsed >= safe_gap_) review(start, end);
}

Flags Extender::extend_partial(Nanos start, Nanos end) noexcept {
  needs_review_ = true;
  const Flags flags = extend(start, end);
  std::ranges::fill(errors(), 0);
  return flags;
}

Flags Extender::extend_failed(Nanos start, Nanos end) noexcept {
  std::ranges::fill(errors(), 1);
  return extend_partial(start, end);
}

void Extender::note_reset() noexcept {
  for (std::size_t i = 0; i < count_; ++i) {
    unsettle(i);
    lanes_[i].reset = true;
  }
}

void Extender::note_doubt() noexcept {
  for (std::size_t i = 0; i < count_; ++i) {
    unsettle(i);
    lanes_[i].untold |= kUncertain;
  }
}

void Extender::unsettle(std::size_t i) noexcept {
  if (!lanes_[i].unsettled) lanes_[i].read_at = previous_start_;
  lanes_[i].unsettled = needs_review_ = true;
}

/// Takes back what the kernel did to the lanes that it could not judge, and brings every flag up to date.
void Extender::review(Nanos start, Nanos end) noexcept {
  any_flags_ = 0;
  needs_review_ = false;
  for (const Run& run : runs_) {
    const bool long_gap = could_hide_a_wrap(run, end - previous_start_);
    for (std::size_t i = run.begin; i < run.end; ++i) {
      if (long_gap || rare_[i] != 0 || errors_[i] != 0 || lanes_[i].unsettled) {
        rare_[i] = 0;
        flags_[i] = settle(i, run, start, end);
      } else if (run.behaviour == Behaviour::wraps || raw_[i] != run.mask) {
        flags_[i] = 0;
      } else {
        flags_[i] &= kSaturated;
      }
      const bool lasts = flags_[i] == 0 || (flags_[i] == kSaturated && run.behaviour == Behaviour::saturates);
      needs_review_ |= lanes_[i].unsettled || !lasts;
      any_flags_ |= flags_[i];
    }
  }
}

Flags Extender::settle(std::size_t i, const Run& run, Nanos start, Nanos end) noexcept {
  const std::uint64_t reading = raw_[i];
  switch (run.behaviour) {
    case Behaviour::wraps:
      totals_[i] -= (reading - previous_[i]) & run.mask;
      break;
    case Behaviour::saturates:
      totals_[i] -= reading - previous_[i];
      break;
    case Behaviour::clears_on_read:
      totals_[i] -= reading;
      break;
    case Behaviour::gauge:
      totals_[i] = previous_[i];
      break;
  }

  Lane& lane = lanes_[i];
  unsettle(i);
  Flags flags = 0;
  if (errors_[i] != 0) {
    flags = kMissing;
  } else if (!lane.ever_read || run.behaviour == Behaviour::gauge) {
    totals_[i] = reading;
    if (!lane.ever_read) lane.known_since = start;
  } else {
    flags = count(i, run, end - lane.read_at);
  }
  if (flags == kMissing) {
    raw_[i] = previous_[i];  // The baseline is kept.
    return flags;
  }
  flags |= lane.untold;
  lane = {.read_at = start, .known_since = lane.known_since, .ever_read = true};
  lane.unsettled = run.behaviour != Behaviour::gauge && (totals_[i] | reading) >= kHuge;
  return sticks(run) && reading == run.mask ? flags | kSaturated : flags;
}

Flags Extender::count(std::size_t i, const Run& run, Nanos elapsed) noexcept {
  const std::uint64_t reading = raw_[i];
  const std::uint64_t before = previous_[i];
  const auto counted = [&](std::uint64_t increase, bool doubtful) -> Flags {
    return add(i, increase) | (doubtful || increase > run.limit(elapsed) ? kUncertain : 0);
  };
  if (run.behaviour == Behaviour::clears_on_read) return counted(reading, false) | (lanes_[i].reset ? kReset : 0);
  if (lanes_[i].reset) return restart(i, run, elapsed);
  if (run.behaviour == Behaviour::saturates) {
    return reading >= before ? counted(reading - before, false) : restart(i, run, elapsed);
  }
  // A kernel may show a narrow counter as a wider sum, which can rise past the width or fall by a multiple of it.
  const std::uint64_t increase = (reading - before) & run.mask;
  const bool rose = (reading >= before && reading - before <= run.mask) || (reading & run.mask) >= (before & run.mask);
  if (rose) return counted(increase, could_hide_a_wrap(run, elapsed));
  // Such a sum that rose by more than the width in a long gap has not restarted, and must not be added whole.
  if (reading > before && could_hide_a_wrap(run, elapsed)) return counted(increase, true);
  if (increase > run.limit(elapsed) || increase > run.mask / 2) return restart(i, run, elapsed);
  return counted(increase, could_hide_a_wrap(run, elapsed) || surprising(i, run, increase, elapsed));
}

Flags Extender::restart(std::size_t i, const Run& run, Nanos elapsed) noexcept {
  const bool counted_since = raw_[i] <= run.limit(elapsed);
  // Too much to have been counted from zero: perhaps a dip, as when the kernel leaves a QP set out of its sum.
  if (!counted_since && !lanes_[i].reset && lanes_[i].dips++ < kDipsTolerated) return kMissing;
  Flags flags = counted_since ? add(i, raw_[i]) : 0;
  // A counter can outlive its device, as when a driver is reloaded. Its old counts have then been added again.
  const bool may_have_survived = lanes_[i].inherited && previous_[i] != 0 && raw_[i] >= previous_[i];
  if (counted_since && may_have_survived) flags |= kUncertain;
  origins_[i] = totals_[i] - raw_[i];  // Modular, so that the total less the origin is the reading.
  return flags | kReset;
}

Flags Extender::add(std::size_t i, std::uint64_t increase) noexcept {
  if (!__builtin_add_overflow(totals_[i], increase, &totals_[i])) return 0;
  totals_[i] = std::numeric_limits<std::uint64_t>::max();
  return kSaturated;
}

bool Extender::surprising(std::size_t i, const Run& run, std::uint64_t increase, Nanos elapsed) const noexcept {
  const Nanos window = lanes_[i].read_at - older_.at;
  // After a hand-over no recent rate is known, and the device may have restarted while nobody was reading it.
  if (lanes_[i].inherited) return increase > run.small_wrap;
  if (increase <= run.small_wrap || !has_snapshot_ || window <= 0 || lanes_[i].known_since > older_.at) return false;
  const Wide growth = totals_[i] - older_.totals[i];
  return Wide{increase} * static_cast<Wide>(window) / kSurpriseFactor > growth * static_cast<Wide>(elapsed);
}

void Extender::remember_totals(Nanos start, Nanos elapsed) noexcept {
  frames_to_snapshot_ = kFramesBetweenSnapshots;
  std::swap(older_, newer_);
  std::copy_n(totals_.data(), count_, newer_.totals.data());
  newer_.at = start;
  if (!has_snapshot_) {
    std::copy_n(totals_.data(), count_, older_.totals.data());
    older_.at = start;
    has_snapshot_ = true;
  }
  // A stall inflates the mean or the last interval, but seldom both.
  const Nanos interval = std::min((newer_.at - older_.at) / kFramesBetweenSnapshots, elapsed);
  if (fast_from_ > interval * 2 / 3 || fast_from_ < interval / 3) set_fast_limits(interval);
  if (std::reduce(totals_.data(), totals_.data() + count_, std::uint64_t{0}, std::bit_or{}) < kHuge) return;
  for (std::size_t i = 0; i < count_; ++i) {
    if (totals_[i] >= kHuge) unsettle(i);
  }
}

Extender::Memory Extender::save(std::size_t counter) const {
  const Lane& lane = lanes_.at(counter);
  return {.total = totals_[counter],
          .origin = origins_[counter],
          .reading = previous_[counter],
          .read_at = lane.unsettled ? lane.read_at : previous_start_,
          .ever_read = lane.ever_read,
          .reset = lane.reset,
          .untold = lane.untold};
}

void Extender::restore(std::size_t counter, const Memory& memory) {
  lanes_.at(counter) = {.read_at = memory.read_at,
                        .ever_read = memory.ever_read,
                        .reset = memory.reset,
                        .inherited = true,
                        .untold = memory.untold};
  totals_[counter] = memory.total;
  origins_[counter] = memory.origin;
  previous_[counter] = memory.reading;
  needs_review_ = true;
}

}  // namespace rdmascope::simd
