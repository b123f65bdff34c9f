#include "engine/sim/truth.h"

#include <array>

namespace rdmascope::sim {

std::string_view to_string(Cause cause) {
  static constexpr std::array kNames{
      "slow_receiver", "receiver_not_ready", "loss",       "cc_ignored",   "sender_throttled",
      "incast",        "fabric_congestion",  "pfc_victim", "credit_stall", "unknown"};
  return kNames.at(static_cast<std::size_t>(cause));
}

}  // namespace rdmascope::sim
