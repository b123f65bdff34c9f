#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/nanos.h"
#include "engine/sim/scenario.h"

namespace rdmascope::sim {

/// Why the model made an event at a port. Of several in one disturbance the first here is the episode's cause: a port
/// that sends pauses is the origin of the marks that it then gets, and a throttled sender is no mere victim of pauses.
enum class Cause : std::uint8_t {
  slow_receiver,
  receiver_not_ready,
  loss,
  cc_ignored,
  sender_throttled,
  incast,
  fabric_congestion,
  pfc_victim,
  credit_stall,
  unknown,
};

/// The name that `analyze` gives it.
[[nodiscard]] std::string_view to_string(Cause cause);

/// What one disturbance did at one port: from the first congestion event that the model made there to the last.
struct TrueEpisode {
  std::string host;
  std::string device;
  std::uint32_t port = 1;
  Nanos start_ns = 0;  ///< Unix time.
  Nanos end_ns = 0;
  Cause cause = Cause::unknown;

  bool operator==(const TrueEpisode&) const = default;
};

/// The settings, and the episodes under the keys that `analyze --json` uses.
[[nodiscard]] std::string to_json(const Settings& settings, std::span<const TrueEpisode> episodes);

}  // namespace rdmascope::sim
