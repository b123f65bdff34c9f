#include "apps/doctor/forecast.h"

#include <map>

namespace rdmascope::doctor {

std::vector<Forecast> forecast_streams(std::span<plan::ProbeResult> inventory, double firmware_share) {
  std::vector<Forecast> forecasts;
  for (plan::ProbeResult& result : inventory) {
    for (const plan::StreamPlan& plan : result.plans) {
      const plan::OpenedStream* opened = result.find_opened(plan);
      if (opened == nullptr || !opened->failure.empty()) continue;
      // A virtual function starts as idle.
      const plan::Priority priority = result.device.virtual_function ? plan::Priority::background : plan.priority;
      forecasts.push_back({&plan, {plan.burden, priority, plan.schema.period_ns, opened->cost_ns}});
    }
  }
  std::vector<plan::Demand*> host;
  std::map<std::string, std::vector<plan::Demand*>> cards;
  for (auto& [plan, demand] : forecasts) {
    host.push_back(&demand);
    cards[plan->schema.card.empty() ? plan->schema.device : plan->schema.card].push_back(&demand);
  }
  plan::share_rtnl(host);
  for (const auto& [name, card] : cards) plan::share_firmware(card, firmware_share);
  return forecasts;
}

}  // namespace rdmascope::doctor
