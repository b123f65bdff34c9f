#pragma once

#include <string>

#include "apps/perfquery/port_reading.h"

namespace rdmascope::perfquery {

// A field that the port has no counter for, or whose read failed, shows as N/A.
[[nodiscard]] std::string port_counters(const PortReading& reading);
[[nodiscard]] std::string port_counters_extended(const PortReading& reading);

}  // namespace rdmascope::perfquery
