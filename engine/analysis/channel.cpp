#include "engine/analysis/channel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace rdmascope::analysis {
namespace {

/// Smaller jumps make no episode, so they are not worth holding back.
constexpr std::uint64_t kSmallestJump = 3;
/// Stray events come in smaller lumps, and two of those may lie a usual refresh period apart by chance.
constexpr double kLargeJump = 32;
constexpr std::size_t kJumpsToLearn = 4;
constexpr Nanos kSamplesWary = 16;
/// CNPs and pause frames are paced by timers of tens of microseconds, which is no sign of staleness.
constexpr Nanos kShortestEventRefresh = 200 * kMicrosecond;

bool alike(Nanos a, Nanos b, Nanos period) { return std::abs(a - b) <= std::max(period + period / 4, b / 7); }

/// The lifespan of sysfs, which is rounded up to jiffies, or a driver's one-second timer.
bool is_usual_refresh(Nanos gap) {
  return (gap >= 9500 * kMicrosecond && gap <= 13 * kMillisecond) || std::abs(gap - kSecond) <= 50 * kMillisecond;
}

}  // namespace

Channel::Channel(Signal signal, RoleSum sum, Nanos declared_refresh_ns, std::uint64_t rate_bps)
    : signal_(signal),
      sum_(std::move(sum)),
      bytes_(definition(signal).unit == Unit::bytes),
      scale_(sum_.scale.factor()),
      screen_(definition(signal).unit, rate_bps),
      declared_(declared_refresh_ns) {}

Nanos Channel::refresh() const noexcept { return std::max(learnt_, declared_ > period_ / 2 ? declared_ : 0); }

Nanos Channel::resolution(Nanos period) const noexcept { return std::max({period, declared_, learnt_}); }

std::optional<Nanos> Channel::held() const noexcept {
  return held_ == kNothing ? std::nullopt : std::optional(out_[held_].end_ns);
}

void Channel::restart() noexcept {
  based_ = false;
  wary_until_ = 0;
  virgin_ = true;
}

inline std::uint64_t Channel::total(const std::uint64_t* values) const noexcept {
  std::uint64_t sum = 0;
  for (const std::uint32_t counter : sum_.counters) sum += values[counter];
  return sum;
}

inline Flags Channel::flags_of(const FrameBlock& block, std::size_t frame) const noexcept {
  return block.headers[frame].flags == 0 ? 0 : role_value(sum_, block.values_of(frame), block.flags_of(frame)).flags;
}

bool Channel::ends_in_growth() const noexcept {
  return !out_.empty() && out_.back().end_ns == read_at_ && out_.back().amount > 0 && out_.back().trust != Trust::none;
}

/// Whether this fresh counter's rate, calm until then, changed in the sample that ends with `frame`.
bool Channel::stirs_at(const FrameBlock& block, std::size_t frame) const noexcept {
  if (frame < 3) return false;
  const auto rate = [&](std::size_t end) {
    return static_cast<double>(total(block.values_of(end)) - total(block.values_of(end - 1))) /
           static_cast<double>(std::max<Nanos>(1, block.headers[end].time_ns - block.headers[end - 1].time_ns));
  };
  const double change = std::abs(rate(frame) - rate(frame - 1));
  return fresh_ && change > rate(frame - 1) / 10 && change > 3 * std::abs(rate(frame - 1) - rate(frame - 2));
}

/// Whether growth that is too much for one sample fits the time for which the counter stood still.
bool Channel::catches_up(Nanos time, std::uint64_t reading) const noexcept {
  const double amount = static_cast<double>(reading - reading_) * scale_;
  return !fresh_ && changed_at_ < read_at_ && screen_.impossible({read_at_, time, amount * kBondAllowance}) &&
         !screen_.impossible({std::max(changed_at_, time - kLongestRefresh), time, amount});
}

inline void Channel::stand_still_until(Nanos time) {
  if (time <= cursor_) return;
  out_.push_back({cursor_, time, 0, Trust::exact});
  cursor_ = time;
  virgin_ = false;
}

inline void Channel::push(Nanos start, Nanos end, double amount, Trust trust) {
  stand_still_until(start);
  out_.push_back({start, end, amount, trust});
  cursor_ = end;
  virgin_ = false;
}

void Channel::push_stale(Nanos end, double amount) {
  const Nanos refresh_ns = refresh();
  const Nanos reach = refresh_ns + period_;
  if (idle_ || end - cursor_ > 2 * reach) stand_still_until(end - reach);
  const bool whole = end - cursor_ >= refresh_ns - refresh_ns / 20;
  if (whole) {
    push(cursor_, end, amount, changed_ || idle_ ? Trust::exact : Trust::mean);
  } else if (changed_) {
    push(cursor_, end, amount, Trust::mean);
  } else if (virgin_) {
    push(end - refresh_ns, end, amount, Trust::mean);
  } else {
    push(cursor_, end, amount, Trust::none);
  }
  changed_ = true;
  idle_ = false;
}

void Channel::learn(Nanos refresh_ns) {
  learnt_ = refresh_ns;
  const std::vector<Interval> jumps(out_.begin() + static_cast<std::ptrdiff_t>(held_), out_.end());
  out_.resize(std::exchange(held_, kNothing));
  // The stillness before the first jump may have been passed on already, so that jump cannot be spread over it.
  cursor_ = jumps.front().start_ns;
  push(cursor_, jumps.front().end_ns, jumps.front().amount, Trust::none);
  changed_ = true;
  idle_ = false;
  for (const Interval& jump : std::span(jumps).subspan(1)) {
    if (jump.amount > 0) push_stale(jump.end_ns, jump.amount);
  }
}

/// Learns the refresh period from the held jumps, or lets go of those that cannot be refreshes.
void Channel::weigh_jumps() {
  while (held_ != kNothing) {
    std::array<std::size_t, kJumpsToLearn> jumps{};
    std::size_t count = 0;
    for (std::size_t i = held_; i < out_.size() && count < jumps.size(); ++i) {
      if (out_[i].amount > 0) jumps[count++] = i;
    }
    const auto at = [&](std::size_t jump) { return out_[jumps[jump]].end_ns; };
    const Nanos gap = count > 1 ? (at(count - 1) - at(0)) / static_cast<Nanos>(count - 1) : 0;
    const Nanos quiet = read_at_ - at(count - 1);
    if (sibling_refresh_ != 0 && (count > 1 || quiet > 0)) return learn(sibling_refresh_);

    bool steady = count == 1 || (gap <= kLongestRefresh && (bytes_ || gap >= kShortestEventRefresh));
    for (std::size_t i = 1; i < count; ++i) steady &= alike(at(i) - at(i - 1), gap, period_);
    const Interval& latest = out_[jumps[count - 1]];
    const bool large = std::min(latest.amount, out_[jumps[0]].amount) >= kLargeJump * scale_;
    const bool telling = count > 1 && ((is_usual_refresh(gap) && (count > 2 || large)) || latest.trust == Trust::none ||
                                       screen_.impossible(latest));
    const bool suspect = steady && gap >= period_ + period_ / 2 && unwitnessed_at_ >= at(0);
    if (suspect && (count == kJumpsToLearn || telling)) return learn(gap);
    const Nanos patience = count == 1 ? kLongestRefresh : gap + gap / 4 + 2 * period_;
    if (steady && count < kJumpsToLearn && quiet <= patience) return;
    held_ = count > 1 ? jumps[1] : kNothing;
  }
}

/// The last interval grew, and it is not yet known whether this counter is fresh.
void Channel::watch_jump(std::uint64_t growth) {
  const Interval& jump = out_.back();
  if (!witnessed_) unwitnessed_at_ = jump.end_ns;
  const Interval* before = out_.size() > 1 ? &out_[out_.size() - 2] : nullptr;
  if (before != nullptr && before->amount > 0 && before->end_ns == jump.start_ns) {
    fresh_ = before->trust == Trust::exact && jump.trust == Trust::exact;
    held_ = kNothing;
  } else if (held_ != kNothing) {
    weigh_jumps();
  } else if (growth >= kSmallestJump && 2 * period_ <= kLongestRefresh) {
    held_ = out_.size() - 1;
  }
}

void Channel::step(Nanos time, std::uint64_t reading, Trust trust) {
  const std::uint64_t growth = reading - reading_;
  const Nanos start = std::exchange(read_at_, time);
  if (growth == 0) return;
  reading_ = reading;
  changed_at_ = time;
  const double amount = static_cast<double>(static_cast<std::int64_t>(growth)) * scale_;
  if (amount < 0 || time < wary_until_) [[unlikely]] {
    wary_until_ = 0;
    held_ = kNothing;
    changed_ = false;
    return push(start, time, 0, Trust::none);
  }
  if (fresh_) return push(start, time, amount, trust);
  // A change that comes too soon for the refresh that was learnt disproves it.
  if (changed_ && !idle_ && time - cursor_ < learnt_ / 5 * 3) learnt_ = sibling_refresh_ = 0;
  if (refresh() != 0) return push_stale(time, amount);
  push(start, time, amount, trust);
  watch_jump(growth);
}

void Channel::irregular_step(Nanos time, std::uint64_t reading, Beat beat, Flags flags) {
  if (flags == kUncertain && based_ && !broken_ && beat != Beat::rewound && catches_up(time, reading)) {
    if (beat != Beat::skip) step(time, reading, Trust::none);
    return;
  }
  if ((flags & kReset) != 0) wary_until_ = time + kSamplesWary * period_;
  broken_ |= (flags & (kSaturated | kReset | kUncertain)) != 0 || beat == Beat::rewound;
  gapped_ |= (flags & kMissing) != 0;
  if ((flags & kMissing) != 0 || beat == Beat::skip) return;
  if (!based_ || broken_) {
    held_ = kNothing;
    if (!based_) {
      cursor_ = time;
    } else if (!out_.empty() && out_.back().trust == Trust::none && out_.back().end_ns == read_at_) {
      cursor_ = out_.back().end_ns = time;
    } else {
      push(refresh() != 0 && !idle_ ? cursor_ : read_at_, time, 0, Trust::none);
    }
    based_ = true;
    broken_ = gapped_ = changed_ = idle_ = false;
    reading_ = reading;
    read_at_ = changed_at_ = time;
    carried_ = 0;
    return;
  }
  const bool doubt_last = refresh() == 0 && ends_in_growth();
  if (beat == Beat::stalled && refresh() == 0) {
    gapped_ = true;
    if (!doubt_last) return;
    carried_ += out_.back().amount;
    read_at_ = cursor_ = out_.back().start_ns;
    out_.pop_back();
    if (held_ == out_.size()) held_ = kNothing;
    return;
  }
  if (beat == Beat::shaky && doubt_last) out_.back().trust = Trust::mean;
  reading_ -= static_cast<std::uint64_t>(std::round(std::exchange(carried_, 0) / scale_));
  step(time, reading, std::exchange(gapped_, false) || beat != Beat::regular ? Trust::mean : Trust::exact);
}

/// What step() does for a fresh counter, from `frame` up to the first one that is not plain. Returns that one.
[[gnu::flatten]] std::size_t Channel::read_plain(const FrameBlock& block, std::span<const Beat> beats,
                                                 std::size_t frame) {
  const std::uint32_t counter = sum_.counters.front();
  const bool single = sum_.counters.size() == 1;
  const double scale = scale_;
  const std::size_t width = block.counters;
  const std::uint64_t* values = block.values_of(frame);
  const FrameHeader* header = block.headers + frame;
  std::uint64_t last = reading_;
  Nanos read_at = read_at_;
  for (; frame < beats.size(); ++frame, ++header, values += width) {
    const std::uint64_t reading = single ? values[counter] : total(values);
    const auto growth = static_cast<std::int64_t>(reading - last);
    if (beats[frame] != Beat::regular || growth < 0 || flags_of(block, frame) != 0) break;
    if (growth != 0) {
      if (read_at > cursor_) out_.push_back({cursor_, read_at, 0, Trust::exact});
      out_.push_back({read_at, header->time_ns, static_cast<double>(growth) * scale, Trust::exact});
      cursor_ = header->time_ns;
      last = reading;
    }
    read_at = header->time_ns;
  }
  reading_ = last;
  read_at_ = read_at;
  return frame;
}

void Channel::read(const FrameBlock& block, std::span<const Beat> beats, Nanos period, std::span<const Channel> traffic,
                   bool flagged) {
  period_ = period;
  if (learnt_ == 0 && !changed_ && !traffic.empty())
    sibling_refresh_ = std::max(traffic.front().learnt_, traffic.back().learnt_);
  if (refresh() != 0) fresh_ = false;
  const std::size_t last = block.frames - 1;
  const auto plain = [&] { return based_ && !broken_ && !gapped_; };

  // Most counters stand still most of the time. Totals never fall, so the last frame tells.
  if (plain() && !flagged && beats[last] == Beat::regular && !ends_in_growth() &&
      total(block.values_of(last)) == reading_) {
    read_at_ = block.headers[last].time_ns;
    return;
  }
  for (std::size_t frame = 0; frame <= last; ++frame) {
    if (plain() && fresh_ && read_at_ >= wary_until_) frame = read_plain(block, beats, frame);
    if (frame > last) break;
    const Nanos time = block.headers[frame].time_ns;
    const std::uint64_t reading = total(block.values_of(frame));
    const Flags flags = flags_of(block, frame);
    witnessed_ = reading != reading_ &&
                 std::ranges::any_of(traffic, [&](const Channel& bytes) { return bytes.stirs_at(block, frame); });
    if (plain() && flags == 0 && beats[frame] == Beat::regular) {
      step(time, reading, Trust::exact);
    } else {
      irregular_step(time, reading, beats[frame], flags);
    }
  }
}

void Channel::take(std::vector<Interval>& ready, bool last) {
  ready.clear();
  if (!based_) return;
  weigh_jumps();
  if (last) held_ = kNothing;
  if (const Nanos refresh_ns = refresh(); refresh_ns != 0) {
    idle_ |= read_at_ - cursor_ > 2 * (refresh_ns + period_);
    if (idle_) stand_still_until(read_at_ - refresh_ns - period_);
  } else if (held_ == kNothing) {
    stand_still_until(read_at_);
  }
  // The next frame may yet cast doubt on the last interval.
  const bool keep_last = !last && refresh() == 0 && ends_in_growth();
  const std::size_t count = std::min(held_, out_.size() - (keep_last ? 1 : 0));
  std::swap(ready, out_);
  out_.assign(ready.begin() + static_cast<std::ptrdiff_t>(count), ready.end());
  ready.resize(count);
  if (held_ != kNothing) held_ -= count;
  screen_.sift(ready);
}

}  // namespace rdmascope::analysis
