#include "engine/rate/channel.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rdmascope::rate {
namespace {

/// An interval of more samples than this is a gap.
constexpr Nanos kSamplesInGap = 6;
/// A reset may be one bad reading, which the next good one undoes with a jump.
constexpr Nanos kSamplesAfterReset = 16;
/// Timestamps are a little off, so a full link may seem this much fuller.
constexpr double kLineTolerance = 1.02;
constexpr double kWellOverLine = 1.1;
/// This many samples in a row well over the line rate are no bad timestamps: the rate is wrong, as on a bond in CSV.
constexpr unsigned kSamplesToBelieve = 4;
constexpr double kSmallestJump = 3;

const Counter& least_fresh(const RoleSum& sum, const Schema& stream) {
  const auto age = [&](std::uint32_t i) { return std::pair(stream.counters[i].refresh_ns, !stream.counters[i].fresh); };
  return stream.counters[std::ranges::max(sum.counters, {}, age)];
}

}  // namespace

Channel::Channel(RoleSum sum, const Schema& stream, Latency latency)
    : sum_(std::move(sum)),
      scale_(sum_.scale.factor()),
      declared_refresh_ns_(least_fresh(sum_, stream).refresh_ns),
      latency_(latency),
      declared_(least_fresh(sum_, stream).freshness()),
      filter_({.freshness = declared_,
               .refresh_ns = declared_refresh_ns_,
               .bytes = counts_bytes(),
               .may_hold = latency == Latency::allowed,
               .smallest_jump = kSmallestJump * scale_}) {
  set_line_rate(stream.rate_bps);
}

void Channel::set_line_rate(std::uint64_t rate_bps) {
  // Each priority has its own time paused.
  const double summands = sum_.unit == Unit::seconds ? static_cast<double>(sum_.counters.size()) : 1;
  most_per_ns_ = kBondAllowance * summands * max_per_second({.unit = sum_.unit}, rate_bps) / 1e9;
  line_per_ns_ = counts_bytes() ? static_cast<double>(rate_bps) / 8e9 : 0;
}

Hint Channel::judge_traffic(const Interval& interval) noexcept {
  const double rate = interval.amount / static_cast<double>(interval.length());
  const Nanos still_ns = interval.start_ns - grew_ns_;
  if (interval.amount > 0 && still_ns > 0 && still_ns <= kLongestRefresh) {
    const double spread = interval.amount / static_cast<double>(interval.end_ns - grew_ns_);
    const double line = line_per_ns_ > 0 ? kWellOverLine * line_per_ns_ : most_per_ns_;
    const bool resumes = filter_.known_fresh() && still_ns >= 2 * interval.length() &&
                         std::abs(spread - last_rate_) < last_rate_ / 5 &&
                         std::abs(last_rate_ - rate_before_last_) < last_rate_ / 5;
    if (resumes || (rate > line && spread <= most_per_ns_)) return Hint::caught_up;
  }
  const double before = still_ns > 0 ? 0 : last_rate_;
  const double change = std::abs(rate - before);
  const bool changed = change > before / 10 && (still_ns > 0 || change > 3 * std::abs(last_rate_ - rate_before_last_));
  if (interval.amount > 0) rate_before_last_ = std::exchange(last_rate_, rate);
  return changed && filter_.known_fresh() ? Hint::traffic_changed : Hint::nothing;
}

inline void Channel::flush() {
  if (!pending_) return;
  if (pending_->trust == Trust::mean && pending_->length() > kSamplesInGap * period_ns_) pending_->trust = Trust::gap;
  if (pending_->amount > 0 || pending_->trust == Trust::none) filter_.add(*pending_, pending_hint_);
  pending_.reset();
}

inline void Channel::pass_on(const Interval& interval, Hint hint, Timing timing, bool timed) {
  const bool merge = std::exchange(merge_next_, timing == Timing::suspect) || timing == Timing::suspect;
  if (merge && pending_ && pending_->trust != Trust::none && interval.trust != Trust::none) {
    pending_ = {pending_->start_ns, interval.end_ns, pending_->amount + interval.amount, Trust::mean};
    return;
  }
  flush();
  pending_ = interval;
  pending_hint_ = hint;
  if (timed || latency_ == Latency::none) flush();
}

inline void Channel::read_frame(const Input& input, std::size_t frame) {
  const FrameHeader& header = input.block.headers[frame];
  const std::uint64_t* values = input.block.values_of(frame);
  const Timing timing = input.timings[frame];
  const Flags own_flags = header.flags == 0 ? 0 : role_value(sum_, values, input.block.flags_of(frame)).flags;
  if ((own_flags & kMissing) != 0 || timing == Timing::skip) [[unlikely]] {
    skipped_flags_ |= own_flags;
    return;
  }
  const Flags flags = own_flags | std::exchange(skipped_flags_, 0);
  const std::uint64_t reading = total(values);
  const auto growth = static_cast<std::int64_t>(reading - std::exchange(reading_, reading));
  Interval interval{std::exchange(read_ns_, header.time_ns), header.time_ns, static_cast<double>(growth) * scale_};
  if (!std::exchange(based_, true)) [[unlikely]] {
    grew_ns_ = header.time_ns;
    merge_next_ = false;
    return filter_.begin(header.time_ns);
  }
  if (timing != Timing::regular || (flags & kMissing) != 0) interval.trust = Trust::mean;

  Hint hint = Hint::nothing;
  if (declared_ == Freshness::unknown) {
    hint = counts_bytes() ? judge_traffic(interval) : input.hints[frame];
    if (counts_bytes()) input.hints[frame] = std::max(input.hints[frame], hint);
    if (interval.amount <= 0 || grew_ns_ == interval.start_ns) hint = std::min(hint, Hint::traffic_changed);
  }
  // The jump of a stale counter looks implausible to whoever made the totals, and is not.
  const bool stale = hint == Hint::caught_up || (estimated_refresh_ns() != 0 && grew_ns_ < interval.start_ns);
  const bool undoes_reset = growth > 0 && header.time_ns - reset_ns_ <= kSamplesAfterReset * period_ns_;
  if (growth < 0 || undoes_reset || (flags & (kReset | kSaturated | (stale ? 0 : kUncertain))) != 0) [[unlikely]] {
    interval = {interval.start_ns, interval.end_ns, 0, Trust::none};
    hint = Hint::nothing;
    reset_ns_ = (flags & kReset) != 0 ? header.time_ns : kBeforeTime;
  } else if (timing == Timing::stepped || hint == Hint::caught_up) [[unlikely]] {
    interval.trust = Trust::none;
  }
  if (growth != 0) grew_ns_ = header.time_ns;
  pass_on(interval, hint, timing, header.read_ns != 0);
}

void Channel::read(const Input& input) {
  period_ns_ = input.period_ns;
  filter_.set_periods(input.period_ns, counts_bytes() ? 0 : input.stream_refresh_ns);
  const FrameBlock& block = input.block;
  const std::size_t last = block.frames - 1;
  const auto plain = [&](std::size_t frame) {
    return block.headers[frame].flags == 0 && input.timings[frame] == Timing::regular;
  };
  for (std::size_t frame = 0; frame <= last; ++frame) {
    read_frame(input, frame);
    // Most counters stand still most of the time. Totals never fall, so the last frame tells.
    if (frame != 1 || last < 4 || !based_ || skipped_flags_ != 0 || total(block.values_of(last)) != reading_) continue;
    while (frame + 2 < last && plain(frame + 1) && plain(frame + 2)) ++frame;
    if (frame == 1) continue;
    flush();
    merge_next_ = false;
    read_ns_ = block.headers[frame].time_ns;
  }
}

void Channel::check_limits(std::span<Interval> intervals) noexcept {
  for (Interval& interval : intervals) {
    const auto length = static_cast<double>(interval.length());
    const double line = line_per_ns_ * length;
    samples_over_line_ = line > 0 && interval.amount > kWellOverLine * line ? samples_over_line_ + 1 : 0;
    if (samples_over_line_ >= kSamplesToBelieve) continue;
    if (line > 0 && interval.amount > kLineTolerance * line) interval.trust = std::max(interval.trust, Trust::mean);
    if (interval.amount > most_per_ns_ * length) [[unlikely]] {
      interval.trust = Trust::none;
      if (interval.amount > most_per_ns_ * (length + kLongestRefresh)) interval.amount = 0;
    }
  }
}

void Channel::take(std::vector<Interval>& out, bool all) {
  out.clear();
  if (!based_) return;
  if (all) flush();
  filter_.take(pending_ ? pending_->start_ns : read_ns_, all, out);
  check_limits(out);
}

}  // namespace rdmascope::rate
