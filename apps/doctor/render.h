#pragma once

#include <span>
#include <string>

#include "apps/doctor/findings.h"

namespace rdmascope::doctor {

[[nodiscard]] std::string as_text(std::span<const DeviceFinding> findings);
[[nodiscard]] std::string as_json(std::span<const DeviceFinding> findings);

}  // namespace rdmascope::doctor
