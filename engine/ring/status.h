#pragma once

#include <cstdint>

#include "engine/base/nanos.h"

namespace rdmascope::ring {

enum class WriterState : std::uint8_t {
  live,
  stalled,  ///< Its process exists, but it has published nothing for several periods: blocked in a read, or stopped.
  stopped,  ///< It ended cleanly.
  killed,   ///< Its process ended without saying so.
};

struct WriterStatus {
  WriterState state = WriterState::stopped;
  std::int32_t pid = 0;
  std::int32_t cpu = -1;  ///< Where its poller is pinned.
  std::uint64_t published = 0;
  std::uint64_t missed_deadlines = 0;
  Nanos age_ns = 0;  ///< Since its last frame.
  /// How far its timestamps are ahead of the host's clock, which was stepped back: they never run backwards.
  Nanos clock_ahead_ns = 0;
};

}  // namespace rdmascope::ring
