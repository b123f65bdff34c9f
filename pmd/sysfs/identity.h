#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/model/device.h"

namespace rdmascope::pmd::sysfs {

/// As sysfs prints it.
[[nodiscard]] std::string format_guid(std::uint64_t guid);

/// Why this kernel's device of the same name, whose GUID is `live_guid`, cannot be taken for `device` of the tree at
/// `root`; nothing if it can. A copied tree, or a rename between two looks, can give one name to two NICs.
[[nodiscard]] std::optional<std::string> mistaken_identity(const std::string& root, const Device& device,
                                                           std::uint64_t live_guid);

}  // namespace rdmascope::pmd::sysfs
