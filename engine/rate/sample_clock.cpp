#include "engine/rate/sample_clock.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace rdmascope::rate {
namespace {

constexpr std::size_t kFramesToMeasure = 64;
/// A prime, so that the updates do not keep meeting the same phase of a sampler's rhythm.
constexpr unsigned kFramesBetweenUpdates = 13;
/// After this many slow reads in a row, slow is what the source has become.
constexpr unsigned kMostReadsSkipped = 3;
/// This many frames in a row that met their deadlines at another pace show that the writer has changed its period.
constexpr int kFramesOfNewPeriod = 3;
/// No budget stretches a period by this factor at once.
constexpr double kFastestSlowdown = 64;

void move_median(Nanos& median, Nanos sample) {
  const Nanos step = median / 16 + 1;
  median += std::clamp(sample - median, -step, step);
}

Nanos median_of(std::vector<Nanos> samples) {
  const auto middle = samples.begin() + static_cast<std::ptrdiff_t>((samples.size() - 1) / 2);
  std::ranges::nth_element(samples, middle);
  return *middle;
}

}  // namespace

void SampleClock::declare(const Schema& stream) {
  declared_read_ns_ = stream.read_cost_ns;
  if (std::exchange(declared_ns_, stream.period_ns) == stream.period_ns) return;
  period_ns_ = declared_ns_;
  measured_ = false;
}

Nanos SampleClock::period() const noexcept {
  return std::abs(period_ns_ - declared_ns_) <= declared_ns_ / 4 ? declared_ns_ : period_ns_;
}

void SampleClock::measure(std::span<const FrameHeader> frames) {
  std::vector<Nanos> steps;
  std::vector<Nanos> reads;
  for (std::size_t i = 0; i < std::min(frames.size(), kFramesToMeasure); ++i) {
    reads.push_back(frames[i].read_ns);
    if (i > 0 && frames[i].time_ns > frames[i - 1].time_ns) steps.push_back(frames[i].time_ns - frames[i - 1].time_ns);
  }
  // A live reader may start with one frame, whose read may have hung.
  read_ns_ = reads.size() > kMostReadsSkipped ? median_of(reads) : std::min(median_of(reads), declared_read_ns_);
  if (steps.size() >= (declared_ns_ > 0 ? 8 : 1)) period_ns_ = median_of(steps);
  measured_ = true;
}

/// Deadlines are kept on a clock that is never set. So time that no frame, deadline or slow read accounts for is a
/// step.
bool SampleClock::jumps_ahead(const FrameHeader& frame) const noexcept {
  if (!counts_deadlines() || (last_.flags & kMissing) != 0 || frame.seq - frame.lost != last_.seq + 1) return false;
  const double periods = 1 + static_cast<double>(frame.lost) + frame.missed;
  const double accounted = periods * to_seconds(std::max(period_ns_, declared_ns_)) + to_seconds(last_.read_ns);
  return frame.lost == 0 &&
         to_seconds(frame.time_ns - last_.time_ns) > kFastestSlowdown * accounted + to_seconds(kStallTimeout);
}

/// A writer changes its period when the cost of a read changes, and the frames are all that tell of it.
void SampleClock::follow_period(const FrameHeader& frame, Nanos step) noexcept {
  const Nanos usual = period();
  const bool on_time = counts_deadlines() && frame.lost == 0 && frame.missed == 0;
  const int side = !on_time || std::abs(step - usual) <= usual / 4 ? 0 : step > usual ? 1 : -1;
  if (side * off_pace_ <= 0) {
    off_pace_ = 0;
    off_pace_ns_ = 0;
  }
  off_pace_ += side;
  off_pace_ns_ += side != 0 ? step : 0;
  if (std::abs(off_pace_) < kFramesOfNewPeriod) return;
  period_ns_ = std::exchange(off_pace_ns_, 0) / kFramesOfNewPeriod;
  off_pace_ = 0;
}

/// Whether a read took so much longer than usual that its values may be from well after its timestamp.
inline bool SampleClock::drags(const FrameHeader& frame, Nanos period) noexcept {
  const auto is_slow = [&] { return frame.read_ns / 2 > read_ns_ && frame.read_ns - read_ns_ > period / 10; };
  // After a slow time, the running median would hide slow reads for hundreds of frames. A failed read may be instant.
  if (frame.read_ns < read_ns_ / 2 && (frame.flags & kMissing) == 0) read_ns_ = 2 * frame.read_ns;
  if (!is_slow()) [[likely]] {
    dragged_ = 0;
    return false;
  }
  quickest_drag_ns_ = dragged_ == 0 ? frame.read_ns : std::min(quickest_drag_ns_, frame.read_ns);
  if (++dragged_ <= kMostReadsSkipped) return true;
  read_ns_ = quickest_drag_ns_;
  dragged_ = 0;
  return is_slow();
}

inline Timing SampleClock::judge_one(const FrameHeader& frame) noexcept {
  const Nanos step = frame.time_ns - last_.time_ns;
  if (step <= 0) [[unlikely]] {
    // A repeated time is only a coarse clock. One that goes back hides how much time really passed.
    rewound_ |= step < 0;
    return Timing::skip;
  }
  const bool jumped = step > kStallTimeout && jumps_ahead(frame);
  last_ = frame;
  if (period_ns_ <= 0) period_ns_ = step;
  if (++frames_ % kFramesBetweenUpdates == 0) {
    if (frame.lost == 0) move_median(period_ns_, step);
    move_median(read_ns_, frame.read_ns);
  }
  if (!jumped) follow_period(frame, step);
  tally_.lost += frame.lost;
  tally_.missed += frame.missed;

  const Nanos usual = period();
  const Nanos since = frame.time_ns - used_ns_;
  const bool dragged = drags(frame, usual);
  if (!jumped && (since < usual / 2 || dragged)) return Timing::skip;
  used_ns_ = frame.time_ns;
  if (jumped) tally_.stepped_ns += step - usual;
  if (std::exchange(rewound_, false) || jumped) return Timing::stepped;
  if (since - usual <= usual / 4 * 3) return Timing::regular;

  // A long sample for which no deadline was missed is one of a new period.
  if (off_pace_ <= 0) {
    tally_.late += frame.lost == 0 ? 1 : 0;
    tally_.unobserved_ns += std::max<Nanos>(0, step - usual);
  }
  return frame.lost != 0 || frame.read_ns != 0 ? Timing::late : Timing::suspect;
}

std::span<const Timing> SampleClock::judge(std::span<const FrameHeader> frames) {
  if (!measured_) measure(frames);
  tally_ = {};
  timings_.assign(frames.size(), Timing::regular);
  std::size_t i = 0;
  if (!std::exchange(started_, true)) {
    last_ = frames[i++];
    used_ns_ = last_.time_ns;
    rewound_ = false;
  }
  for (; i < frames.size(); ++i) timings_[i] = judge_one(frames[i]);
  return timings_;
}

}  // namespace rdmascope::rate
