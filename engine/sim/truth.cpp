#include "engine/sim/truth.h"

#include <array>

#include "engine/json/json.h"

namespace rdmascope::sim {

std::string_view to_string(Cause cause) {
  static constexpr std::array kNames{
      "slow_receiver", "receiver_not_ready", "loss",       "cc_ignored",   "sender_throttled",
      "incast",        "fabric_congestion",  "pfc_victim", "credit_stall", "unknown"};
  return kNames.at(static_cast<std::size_t>(cause));
}

std::string to_json(const Settings& settings, std::span<const TrueEpisode> episodes) {
  const auto episode = [](const TrueEpisode& one) -> json::Json {
    return {{"host", one.host},         {"device", one.device}, {"port", one.port},
            {"start_ns", one.start_ns}, {"end_ns", one.end_ns}, {"cause", to_string(one.cause)}};
  };
  return json::Document()
      .add({{"simulated", true},
            {"scenario", settings.scenario},
            {"seed", settings.seed},
            {"line_rate_bps", settings.rate_bps},
            {"fan_in", settings.fan_in},
            {"period_ns", settings.period_ns},
            {"jitter_ns", settings.jitter_ns},
            {"start_ns", settings.start_ns},
            {"end_ns", settings.start_ns + settings.duration_ns}})
      .add("episodes", episodes, episode)
      .finish();
}

}  // namespace rdmascope::sim
