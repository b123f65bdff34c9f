#include "engine/analysis/cadence.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kFramesToMeasure = 64;
constexpr Nanos kStallPeriods = 4;
/// A prime, so that it does not keep meeting the same phase of a sampler's rhythm.
constexpr std::size_t kFramesBetweenUpdates = 13;
constexpr int kMostDraggedInARow = 3;

/// Moves `median` one small step towards `sample`.
void track(Nanos& median, Nanos sample) {
  const Nanos step = median / 16 + 1;
  median += std::clamp(sample - median, -step, step);
}

Nanos median_of(std::vector<Nanos> samples) {
  const auto middle = samples.begin() + static_cast<std::ptrdiff_t>((samples.size() - 1) / 2);
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

}  // namespace

Nanos Cadence::period() const noexcept { return std::abs(period_ - declared_) <= declared_ / 4 ? declared_ : period_; }

void Cadence::measure(std::span<const FrameHeader> frames) {
  std::vector<Nanos> steps;
  std::vector<Nanos> reads;
  for (std::size_t i = 0; i < std::min(frames.size(), kFramesToMeasure); ++i) {
    reads.push_back(frames[i].read_ns);
    if (i > 0 && frames[i].time_ns > frames[i - 1].time_ns) steps.push_back(frames[i].time_ns - frames[i - 1].time_ns);
  }
  read_ns_ = median_of(reads);
  if (steps.size() >= (declared_ > 0 ? 8 : 1)) period_ = median_of(steps);
  measured_ = true;
}

inline Beat Cadence::judge_one(const FrameHeader& frame, Faults& faults) {
  const Nanos step = frame.time_ns - seen_;
  if (step <= 0) [[unlikely]] {
    // A repeated time is only a coarse clock. One that goes back hides how much time really passed.
    rewound_ |= step < 0;
    return Beat::skip;
  }
  seen_ = frame.time_ns;
  if (period_ <= 0) period_ = step;
  if (--until_update_ == 0) {
    until_update_ = kFramesBetweenUpdates;
    if (frame.lost == 0) track(period_, step);
    track(read_ns_, frame.read_ns);
  }
  faults.lost += frame.lost;

  const Nanos since = frame.time_ns - used_;
  const bool drags = frame.read_ns / 2 > read_ns_ && frame.read_ns - read_ns_ > period_ / 10;
  dragged_ = drags ? dragged_ + 1 : 0;
  if (since < period_ / 2 || (drags && dragged_ <= kMostDraggedInARow)) return Beat::skip;
  used_ = frame.time_ns;
  if (std::exchange(rewound_, false)) return Beat::rewound;
  if (std::exchange(doubt_next_, false)) return Beat::late;
  if (since - period_ <= period_ / 4 * 3) return Beat::regular;

  // Where reads are timed, the timestamps bracket them, and only this interval is affected.
  if (frame.lost == 0) ++faults.late;
  if (frame.lost != 0 || frame.read_ns != 0) return Beat::late;
  doubt_next_ = true;
  return since / kStallPeriods >= period_ ? Beat::stalled : Beat::shaky;
}

/// Passes the frames at the start that judge_one() would find regular and learn nothing from, and counts them.
inline std::size_t Cadence::skip_regular(std::span<const FrameHeader> frames) {
  if (seen_ != used_ || doubt_next_ || rewound_ || dragged_ != 0) return 0;
  const Nanos shortest = period_ / 2 + 1;
  const Nanos longest = period_ + period_ / 4 * 3;
  const Nanos longest_read = read_ns_ + std::max(read_ns_, period_ / 10);
  const std::size_t most = std::min(frames.size(), until_update_ - 1);
  Nanos last = seen_;
  std::size_t count = 0;
  for (; count < most; ++count) {
    const FrameHeader& frame = frames[count];
    const Nanos step = frame.time_ns - last;
    if (step < shortest || step > longest || frame.read_ns > longest_read || frame.lost != 0) break;
    last = frame.time_ns;
  }
  seen_ = used_ = last;
  until_update_ -= count;
  return count;
}

std::span<const Beat> Cadence::judge(std::span<const FrameHeader> frames, Faults& faults) {
  if (!measured_) measure(frames);
  beats_.assign(frames.size(), Beat::regular);
  std::size_t i = 0;
  if (!std::exchange(started_, true)) {
    seen_ = used_ = frames[0].time_ns;
    doubt_next_ = rewound_ = false;
    ++i;
  }
  while (i < frames.size()) {
    i += skip_regular(frames.subspan(i));
    if (i == frames.size()) break;
    beats_[i] = judge_one(frames[i], faults);
    ++i;
  }
  return beats_;
}

}  // namespace rdmascope::analysis
