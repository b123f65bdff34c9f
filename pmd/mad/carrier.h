#pragma once

#include <optional>
#include <string>

#include "engine/model/selection.h"

/// Which local device the MADs of --lid go through.
namespace rdmascope::pmd::mad {

/// Whether the device manages the NVLink switches of its own chassis, as four functions of an HGX B200 do. Its LIDs are
/// those of a private subnet. `directory` stands for /sys/class/infiniband.
[[nodiscard]] bool is_management_function(const std::string& directory, const std::string& device);

/// The first device by name that is selected and has an active InfiniBand port; a management function only if there is
/// no other. Nothing if names alone cannot tell, since a pattern means a netdev or PCI address.
[[nodiscard]] std::optional<std::string> elect_carrier(const std::string& directory, const Selection& selection);

}  // namespace rdmascope::pmd::mad
