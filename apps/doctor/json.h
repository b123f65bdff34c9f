#pragma once

#include <string>

#include "apps/doctor/findings.h"
#include "engine/json/json.h"

namespace rdmascope::doctor {

[[nodiscard]] json::Json json_of(const PortFinding& port);

/// As ASCII, since it would otherwise leave in names the 8-bit controls that terminals obey.
[[nodiscard]] inline std::string indented(const json::Json& value) {
  return value.dump(2, ' ', true, json::Json::error_handler_t::replace) + "\n";
}

}  // namespace rdmascope::doctor
