#pragma once

#include <algorithm>
#include <span>

#include "engine/model/frame.h"

namespace rdmascope::capture {

/// The frames of `block` from the first for which `too_early` is false up to the time `last_ns`. There may be none.
[[nodiscard]] FrameBlock frames_between(const FrameBlock& block, auto too_early, Nanos last_ns) {
  const std::span headers(block.headers, block.frames);
  const auto begin = std::ranges::partition_point(headers, too_early);
  const auto end = std::ranges::upper_bound(begin, headers.end(), last_ns, {}, &FrameHeader::time_ns);
  const auto first = static_cast<std::size_t>(begin - headers.begin());
  return {.frames = static_cast<std::size_t>(end - begin),
          .counters = block.counters,
          .headers = block.headers + first,
          .values = block.values_of(first),
          .flags = block.flags_of(first),
          .pma = block.pma == nullptr ? nullptr : block.pma + first};
}

}  // namespace rdmascope::capture
