#pragma once

#include <memory>

#include "engine/model/source.h"
#include "pmd/options.h"

/// Congestion, traffic and pause counters asked straight of mlx5 firmware.
namespace rdmascope::pmd::devx {

[[nodiscard]] std::shared_ptr<Source> make_source(const Options& options);

}  // namespace rdmascope::pmd::devx
