#pragma once

#include <cstdint>
#include <string_view>

#include "engine/base/nanos.h"
#include "engine/model/pace.h"
#include "engine/model/schema.h"

namespace rdmascope::ring {

enum class WriterState : std::uint8_t {
  live,
  stalled,  ///< Its process exists, but it has published nothing for several periods: blocked in a read, or stopped.
  stopped,  ///< It ended cleanly.
  killed,   ///< Its process ended without saying so.
};

[[nodiscard]] std::string_view to_string(WriterState state);

struct WriterStatus {
  WriterState state = WriterState::stopped;
  std::int32_t pid = 0;
  std::int32_t cpu = -1;        ///< Where its poller is pinned.
  std::uint64_t published = 0;  ///< The sequence number of its next frame.
  std::uint64_t missed_deadlines = 0;
  Nanos age_ns = 0;  ///< Since its last frame.
  /// How far its timestamps are ahead of the host's clock, which was stepped back: they never run backwards.
  Nanos clock_ahead_ns = 0;
  Pace pace;
};

namespace layout {
struct Header;
}

/// The pace in `header`, or `otherwise` if it holds none that makes sense.
[[nodiscard]] Pace pace_in(const layout::Header& header, Pace otherwise) noexcept;

/// What `header` says of its writer, taking it to be alive: `live` or `stalled`. Leaves `pid` and `published` unset.
[[nodiscard]] WriterStatus running_status(const layout::Header& header, Pace otherwise) noexcept;

}  // namespace rdmascope::ring
