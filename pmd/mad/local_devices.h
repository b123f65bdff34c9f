#pragma once

#include <string>
#include <vector>

#include "engine/model/device.h"

/// This host's devices as libibumad sees them.
namespace rdmascope::pmd::mad {

/// In alphabetical order.
[[nodiscard]] std::vector<std::string> local_device_names();

/// Throws an Error if it has gone.
[[nodiscard]] Device describe_local_device(const Presence& presence);

/// Whether MADs can leave through `port`.
[[nodiscard]] bool is_active_infiniband(const Port& port);

}  // namespace rdmascope::pmd::mad
