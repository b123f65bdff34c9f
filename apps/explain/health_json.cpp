#include "apps/explain/health_text.h"
#include "apps/explain/report_json.h"

namespace rdmascope::explain {

json::Json health_members(const rate::PortInfo& port) {
  using json::Json;
  const rate::ReadingTally readings = analysis::readings_of(port);
  json::Json members{{"state", port.state == rate::LinkState::unknown ? Json() : Json(state_name(port.state))},
                     {"settings", port.settings},
                     {"bit_error_rate", readings.bit_error_rate()}};
  for (std::size_t i = 0; i < rate::kGaugeRoles.size(); ++i) {
    const rate::GaugeTally& gauge = readings.gauges[i];
    members.emplace(rate::kGaugeRoles[i], gauge.samples != 0 ? Json(gauge.peak) : Json());
  }
  return members;
}

}  // namespace rdmascope::explain
