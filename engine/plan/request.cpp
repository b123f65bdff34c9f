#include "engine/plan/request.h"

#include <algorithm>

namespace rdmascope::plan {

Request Request::for_device(const Presence& device) const {
  Request request = *this;
  const auto own =
      std::ranges::find_if(devices, [&](const auto& section) { return names_device(section.glob, device); });
  if (own == devices.end()) return request;
  if (own->period_ns) request.period_ns = own->period_ns;
  if (own->slow_period_ns) request.slow_period_ns = *own->slow_period_ns;
  if (!own->counters.empty()) request.selection.counters = own->counters;
  return request;
}

bool Request::names_source(std::string_view source) const {
  return std::ranges::find(named_sources, source) != named_sources.end();
}

}  // namespace rdmascope::plan
