#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/model/frame.h"
#include "engine/model/schema.h"
#include "engine/rate/interval.h"

namespace rdmascope::rate {

/// What a frame's timestamp is good for.
enum class Timing : std::uint8_t {
  regular,
  late,     ///< It ends a long interval.
  suspect,  ///< Late, and its read was not timed: the sampler may have stalled between the timestamp and the read.
  skip,     ///< Too soon after the last, or its read dragged on. The next interval takes its counts.
  stepped,  ///< The clock was stepped, so the interval's true length is unknown.
};

/// Judges the timestamps of one stream, and measures its period.
class SampleClock {
 public:
  /// What the frames of one call to judge() showed.
  struct Tally {
    std::uint64_t late = 0;
    std::uint64_t lost = 0;
    std::uint64_t missed = 0;
    Nanos unobserved_ns = 0;
    Nanos stepped_ns = 0;
  };

  explicit SampleClock(const Schema& stream) { declare(stream); }

  /// Takes the period of a stream that goes on under a new schema.
  void declare(const Schema& stream);
  /// The next frame has no predecessor.
  void restart() noexcept { started_ = false; }

  /// One for each frame, valid until the next call. `frames` is not empty.
  [[nodiscard]] std::span<const Timing> judge(std::span<const FrameHeader> frames);
  [[nodiscard]] const Tally& tally() const noexcept { return tally_; }

  /// The declared period, unless the frames come at another.
  [[nodiscard]] Nanos period() const noexcept;
  [[nodiscard]] bool started() const noexcept { return started_; }
  /// The time of the latest frame.
  [[nodiscard]] Nanos last_ns() const noexcept { return last_.time_ns; }

 private:
  /// A writer that measures its reads also reports each deadline that it misses.
  [[nodiscard]] bool counts_deadlines() const noexcept { return declared_read_ns_ > 0; }
  void measure(std::span<const FrameHeader> frames);
  [[nodiscard]] bool jumps_ahead(const FrameHeader& frame) const noexcept;
  void follow_period(const FrameHeader& frame, Nanos step) noexcept;
  [[nodiscard]] bool drags(const FrameHeader& frame, Nanos period) noexcept;
  [[nodiscard]] Timing judge_one(const FrameHeader& frame) noexcept;

  Nanos declared_ns_ = 0;
  Nanos declared_read_ns_ = 0;
  bool measured_ = false;
  bool started_ = false;
  bool rewound_ = false;
  Nanos period_ns_ = 0;  ///< A running median, like the next.
  Nanos read_ns_ = 0;
  FrameHeader last_;
  Nanos used_ns_ = 0;  ///< The time of the latest frame that was not skipped.
  unsigned frames_ = 0;
  unsigned dragged_ = 0;  ///< Slow reads in a row.
  Nanos quickest_drag_ns_ = 0;
  int off_pace_ = 0;  ///< Frames in a row that came slower than the period, or if negative, faster.
  Nanos off_pace_ns_ = 0;
  Tally tally_;
  std::vector<Timing> timings_;
};

}  // namespace rdmascope::rate
