#pragma once

#include <vector>

#include "apps/doctor/findings.h"
#include "engine/model/source.h"
#include "engine/plan/request.h"

namespace rdmascope::doctor {

/// Reads every source of every selected device for `length`, one source of a device at a time, since one's reads can
/// refresh another's cache. It changes nothing, and gives up on a source that hangs.
[[nodiscard]] std::vector<DeviceFinding> check_up(const Backends& backends, const plan::Request& request, Nanos length);

}  // namespace rdmascope::doctor
