#pragma once

#include <span>
#include <vector>

#include "engine/plan/probe.h"

namespace rdmascope::doctor {

struct Forecast {
  const plan::StreamPlan* plan;
  plan::Demand demand;
};

/// The streams that an engine would start on these devices, with the periods that their cards' budgets allow.
[[nodiscard]] std::vector<Forecast> forecast_streams(std::span<plan::ProbeResult> inventory, double firmware_share);

}  // namespace rdmascope::doctor
