#pragma once

#include <cstddef>
#include <optional>

#include "engine/model/frame.h"
#include "engine/record/trigger.h"

namespace rdmascope::record {

/// One trigger on one stream.
///
/// A rate holds for a duration if it is past the threshold on average, with no lull longer than a quarter of that
/// duration. So one spike is not enough, and the empty samples between sparse counts do no harm.
class Watch {
 public:
  Watch(const Trigger& trigger, const Schema& stream, Subject subject);

  /// Takes the stream's next frame, and says whether the condition has now held for long enough. It then starts anew.
  [[nodiscard]] bool fires(const FrameBlock& block, std::size_t frame) noexcept;

 private:
  /// By how much, in the hardware's unit, the rate was past the threshold since the anchor. Nothing if it is too early
  /// to tell.
  [[nodiscard]] std::optional<double> margin_since_anchor(Wide total, const FrameHeader& header) noexcept;

  RoleSum sum_;
  double threshold_;  ///< In the hardware's unit; for a rate, that of a second.
  double sign_;
  bool inclusive_;
  Nanos duration_;
  Nanos period_;
  Nanos refresh_ = 0;

  struct Anchor {
    Wide total;
    Nanos time;
  };
  std::optional<Anchor> anchor_;  ///< The last reading that was used.
  Nanos last_read_ns_ = 0;
  std::optional<Nanos> holding_since_;
  double credit_ = 0;  ///< How far the stretch is ahead of the threshold, which pays for lulls.
};

}  // namespace rdmascope::record
