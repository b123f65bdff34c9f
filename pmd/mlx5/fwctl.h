#pragma once

#include "pmd/mlx5/channel.h"

namespace rdmascope::pmd::mlx5 {

/// The name of a PCI function's node in /dev/fwctl, or "" if it has none. It asks the device nothing.
[[nodiscard]] std::string find_fwctl_node(const std::string& sysfs_root, const std::string& pci_address);

/// That function's channel. Each open costs the firmware a context, so all users share one. Throws Unreachable.
[[nodiscard]] std::shared_ptr<Channel> open_fwctl(const std::string& sysfs_root, const std::string& pci_address);

}  // namespace rdmascope::pmd::mlx5
