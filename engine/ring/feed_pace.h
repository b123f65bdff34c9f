#pragma once

#include <algorithm>
#include <cstddef>

#include "engine/base/nanos.h"

namespace rdmascope::ring {

/// Says when a feed next looks at its rings: soon while frames come, less often while none do, and always well before
/// a writer could lap it.
class FeedPace {
 public:
  /// `history` is the time that the shortest of the rings holds.
  void fit(std::size_t rings, double history) noexcept {
    longest_ = static_cast<Nanos>(std::clamp<double>(history / 8, kShortestNap, kLongestNap));
    // Frames are cheaper in batches, and a look at many rings is worth more of a wait.
    shortest_ = std::min(std::max(kMillisecond, static_cast<Nanos>(rings) * kNapForEachRing), longest_);
    nap_ = std::clamp(nap_, shortest_, longest_);
  }

  /// The look that began at `start` has ended.
  void looked(Nanos start, bool found_frames, bool left_frames) noexcept {
    nap_ = found_frames ? shortest_ : std::min(2 * nap_, longest_);
    due_ = left_frames ? 0 : start + nap_;
  }

  [[nodiscard]] Nanos due() const noexcept { return due_; }

 private:
  static constexpr Nanos kShortestNap = 20 * kMicrosecond;
  static constexpr Nanos kNapForEachRing = 20 * kMicrosecond;
  static constexpr Nanos kLongestNap = 20 * kMillisecond;

  Nanos shortest_ = 0;
  Nanos longest_ = 0;
  Nanos nap_ = 0;
  Nanos due_ = 0;
};

}  // namespace rdmascope::ring
