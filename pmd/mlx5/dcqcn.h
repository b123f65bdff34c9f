#pragma once

#include <memory>
#include <span>

#include "engine/model/device.h"
#include "pmd/mlx5/channel.h"

namespace rdmascope::pmd::mlx5 {

/// The function's DCQCN settings as they are now, each from the first channel that gives it. That takes 18 commands.
[[nodiscard]] Metadata read_dcqcn(std::span<const std::shared_ptr<Channel>> channels);

}  // namespace rdmascope::pmd::mlx5
