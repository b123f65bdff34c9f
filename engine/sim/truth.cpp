#include "engine/sim/truth.h"

#include <fmt/core.h>

#include <array>

#include "engine/base/text.h"

namespace rdmascope::sim {

std::string_view to_string(Cause cause) {
  static constexpr std::array kNames{
      "slow_receiver", "receiver_not_ready", "loss",       "cc_ignored",   "sender_throttled",
      "incast",        "fabric_congestion",  "pfc_victim", "credit_stall", "unknown"};
  return kNames.at(static_cast<std::size_t>(cause));
}

std::string to_json(const Settings& settings, std::span<const TrueEpisode> episodes) {
  std::string json = fmt::format(
      R"({{"simulated":true,"scenario":{},"seed":{},"line_rate_bps":{},"fan_in":{},"period_ns":{},"jitter_ns":{},)"
      R"("start_ns":{},"end_ns":{},"episodes":[)",
      json_string(settings.scenario), settings.seed, settings.rate_bps, settings.fan_in, settings.period_ns,
      settings.jitter_ns, settings.start_ns, settings.start_ns + settings.duration_ns);
  for (const TrueEpisode& episode : episodes) {
    json += &episode == episodes.data() ? "\n" : ",\n";
    json += fmt::format(R"({{"host":{},"device":{},"port":{},"start_ns":{},"end_ns":{},"cause":"{}"}})",
                        json_string(episode.host), json_string(episode.device), episode.port, episode.start_ns,
                        episode.end_ns, to_string(episode.cause));
  }
  return json + "]}\n";
}

}  // namespace rdmascope::sim
