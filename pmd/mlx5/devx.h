#pragma once

#include "engine/model/device.h"
#include "pmd/mlx5/channel.h"

namespace rdmascope::pmd::mlx5 {

/// A DEVX context on the verbs device of the same name, if that is the same NIC. Throws Unreachable.
[[nodiscard]] std::unique_ptr<Channel> open_devx(const std::string& sysfs_root, const Device& device);

}  // namespace rdmascope::pmd::mlx5
