#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/analysis/interval.h"
#include "engine/model/frame.h"

namespace rdmascope::analysis {

/// What a frame's timing makes it fit for.
enum class Beat : std::uint8_t {
  regular,
  skip,     ///< Too soon after the last, or its read dragged on: its counts go to the next interval.
  late,     ///< The interval that it ends gives only a mean.
  shaky,    ///< Late, and the stall may lie between a timestamp and its read: the interval before is in doubt too.
  stalled,  ///< The same, for long: the interval before joins the gap, and so does the one after.
  rewound,  ///< Not after the last frame: nothing can be said of the time since.
};

/// Learns a stream's real period and judges each frame's timing.
class Cadence {
 public:
  /// `period_ns` is 0 if the stream does not say.
  explicit Cadence(Nanos period_ns) : declared_(period_ns), period_(period_ns) {}

  /// A beat for each frame, valid until the next call.
  std::span<const Beat> judge(std::span<const FrameHeader> frames, Faults& faults);

  /// The next frame follows none.
  void restart() noexcept { started_ = false; }

  [[nodiscard]] bool started() const noexcept { return started_; }
  /// 0 until it is known.
  [[nodiscard]] Nanos period() const noexcept;
  /// The latest time so far.
  [[nodiscard]] Nanos last_ns() const noexcept { return seen_; }

 private:
  void measure(std::span<const FrameHeader> frames);
  std::size_t skip_regular(std::span<const FrameHeader> frames);
  Beat judge_one(const FrameHeader& frame, Faults& faults);

  Nanos declared_;
  Nanos period_;       ///< A running median.
  Nanos read_ns_ = 0;  ///< Likewise.
  Nanos seen_ = 0;
  Nanos used_ = 0;  ///< The time of the last frame that was not skipped.
  std::size_t until_update_ = 1;
  int dragged_ = 0;
  bool measured_ = false;
  bool started_ = false;
  bool doubt_next_ = false;
  bool rewound_ = false;
  std::vector<Beat> beats_;
};

}  // namespace rdmascope::analysis
