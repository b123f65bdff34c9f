#pragma once

#include <span>

#include "engine/steps/job.h"
#include "engine/steps/send_log.h"

namespace rdmascope::steps {

struct Port {
  const rate::PortInfo* info = nullptr;
  const SendLog* log = nullptr;
};

/// `ports` is by PortId. A port straggles if it is behind its peers by `least_lag` of their time in a step.
/// `clock_error_ns` is how far two hosts' clocks may differ, if that is known.
[[nodiscard]] Job find_job(std::span<const Port> ports, double least_lag, std::optional<Nanos> clock_error_ns);

}  // namespace rdmascope::steps
