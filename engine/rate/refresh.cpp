#include "engine/rate/refresh.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace rdmascope::rate {
namespace {

/// This many evenly spaced jumps are a refresh timer.
constexpr std::size_t kJumpsToEstimate = 4;
/// CNPs and pause frames are paced by timers of tens of microseconds, which is no sign of staleness.
constexpr Nanos kShortestEventRefresh = 200 * kMicrosecond;
/// Stray events come in smaller lumps, and two of those may lie a usual refresh period apart by chance.
constexpr double kLargeJump = 10;

/// The lifespan of sysfs, which is rounded up to jiffies, or a driver's one-second timer.
bool is_usual_refresh(Nanos spacing) {
  return (spacing >= 9500 * kMicrosecond && spacing <= 13 * kMillisecond) ||
         std::abs(spacing - kSecond) <= 50 * kMillisecond;
}

}  // namespace

void RefreshFilter::set_periods(Nanos period_ns, Nanos stream_refresh_ns) noexcept {
  period_ns_ = period_ns;
  stream_refresh_ns_ = stream_refresh_ns;
}

void RefreshFilter::begin(Nanos time) noexcept {
  emitted_until_ = time;
  last_change_ns_.reset();
  idle_ = false;
  jumps_.clear();
}

/// 0 if every sample is a new value.
inline Nanos RefreshFilter::refresh_ns() const noexcept {
  return std::max(estimate_ns_, options_.refresh_ns > period_ns_ / 2 ? options_.refresh_ns : 0);
}

inline void RefreshFilter::stand_still_until(Nanos time) {
  if (time > emitted_until_) ready_.push_back({std::exchange(emitted_until_, time), time});
}

inline void RefreshFilter::emit(const Interval& interval) {
  stand_still_until(interval.start_ns);
  ready_.push_back(interval);
  emitted_until_ = interval.end_ns;
}

void RefreshFilter::spread(const Interval& jump) {
  const Nanos refresh = refresh_ns();
  const Nanos oldest = std::min(jump.start_ns, jump.end_ns - refresh - period_ns_);
  idle_ |= jump.start_ns - emitted_until_ > 2 * (refresh + period_ns_);
  if (idle_) stand_still_until(oldest);
  Interval whole{emitted_until_, jump.end_ns, jump.amount, jump.trust == Trust::gap ? Trust::gap : Trust::exact};
  const bool too_short = whole.length() < refresh - refresh / 20;
  if (too_short || (!last_change_ns_ && !idle_)) whole.trust = std::max(whole.trust, Trust::mean);
  // The first jump holds bytes from before the baseline, which would make a rate above the line's.
  if (too_short && !last_change_ns_ && options_.bytes) whole.trust = Trust::none;
  emit(whole);
  last_change_ns_ = jump.end_ns;
  idle_ = false;
}

/// Passes on the first `jumps` as they came, and forgets them.
void RefreshFilter::release(std::size_t jumps) {
  for (std::size_t i = 0; i < jumps; ++i) {
    if (jumps_[i].interval.end_ns > emitted_until_) emit(jumps_[i].interval);
  }
  jumps_.erase(jumps_.begin(), jumps_.begin() + static_cast<std::ptrdiff_t>(jumps));
}

void RefreshFilter::adopt(Nanos refresh_ns) {
  estimate_ns_ = refresh_ns;
  last_change_ns_.reset();
  idle_ = false;
  for (const Jump& jump : std::exchange(jumps_, {})) {
    if (jump.interval.end_ns > emitted_until_) spread(jump.interval);
    last_change_ns_ = jump.interval.end_ns;
  }
}

/// Estimates the refresh period from the lone jumps, or lets go of those that cannot be refreshes.
void RefreshFilter::weigh_jumps(Nanos now) {
  for (; !jumps_.empty(); release(1)) {
    const auto at = [&](std::size_t jump) { return jumps_[jump].interval.end_ns; };
    const std::size_t count = jumps_.size();
    const Nanos quiet = now - at(count - 1);
    if (stream_refresh_ns_ != 0 && (count > 1 || quiet > 0)) return adopt(stream_refresh_ns_);
    if (count == 1) {
      if (quiet <= kLongestRefresh) return;
      continue;
    }
    const Nanos spacing = (at(count - 1) - at(0)) / static_cast<Nanos>(count - 1);
    bool even = spacing <= kLongestRefresh && spacing >= period_ns_ + period_ns_ / 2 &&
                (options_.bytes || spacing >= kShortestEventRefresh);
    for (std::size_t i = 1; i < count; ++i) {
      even &= std::abs(at(i) - at(i - 1) - spacing) <= std::max(period_ns_ + period_ns_ / 4, spacing / 7);
    }
    if (!even) continue;
    const double smallest = std::min(jumps_.front().interval.amount, jumps_.back().interval.amount);
    const bool usual = is_usual_refresh(spacing) && (count > 2 || smallest >= kLargeJump * options_.smallest_jump);
    const bool real = std::ranges::all_of(jumps_, [](const Jump& one) { return one.hint == Hint::traffic_changed; });
    if (!real && (count == kJumpsToEstimate || usual || jumps_.back().hint == Hint::caught_up)) return adopt(spacing);
    if (count < kJumpsToEstimate && quiet <= spacing + spacing / 4 + 2 * period_ns_) return;
  }
}

void RefreshFilter::observe(const Jump& jump) {
  const Interval& interval = jump.interval;
  const bool follows = last_change_ns_ == interval.start_ns;
  last_change_ns_ = interval.end_ns;
  // A counter that changes in two regular samples in a row is refreshed at least as often as it is read.
  if (follows && interval.trust == Trust::exact && (jumps_.empty() || jumps_.back().interval.trust == Trust::exact)) {
    options_.freshness = Freshness::fresh;
  }
  if (follows || interval.amount < options_.smallest_jump || 2 * period_ns_ > kLongestRefresh) {
    release(jumps_.size());
    return emit(interval);
  }
  const bool holding = !jumps_.empty() && jumps_.back().interval.end_ns > emitted_until_;
  if (!holding) stand_still_until(interval.start_ns);
  if (!holding && (!options_.may_hold || jump.hint == Hint::traffic_changed)) emit(interval);
  jumps_.push_back(jump);
  weigh_jumps(interval.end_ns);
}

void RefreshFilter::add(const Interval& interval, Hint hint) {
  if (known_fresh()) [[likely]] {
    return emit(interval);
  }
  if (interval.trust == Trust::none && hint != Hint::caught_up) {
    release(jumps_.size());
    // A stale counter's last values were never seen, so it did not stand still either.
    const Nanos start = refresh_ns() != 0 && !idle_ ? emitted_until_ : interval.start_ns;
    emit({start, interval.end_ns, interval.amount, Trust::none});
    return begin(interval.end_ns);
  }
  // A change that comes too soon for the estimate disproves it.
  if (last_change_ns_ && interval.end_ns - *last_change_ns_ < estimate_ns_ / 5 * 3) estimate_ns_ = 0;
  if (refresh_ns() != 0) return spread(interval);
  if (options_.freshness == Freshness::every) return emit(interval);
  weigh_jumps(interval.start_ns);
  refresh_ns() != 0 ? spread(interval) : observe({interval, hint});
}

void RefreshFilter::take(Nanos time, bool all, std::vector<Interval>& out) {
  weigh_jumps(time);
  if (all) release(jumps_.size());
  if (const Nanos refresh = refresh_ns(); refresh != 0) {
    idle_ |= time - emitted_until_ > 2 * (refresh + period_ns_);
    if (idle_) stand_still_until(time - refresh - period_ns_);
  } else if (jumps_.empty() || jumps_.back().interval.end_ns <= emitted_until_) {
    stand_still_until(time);
  }
  out.insert(out.end(), ready_.begin(), ready_.end());
  ready_.clear();
}

}  // namespace rdmascope::rate
