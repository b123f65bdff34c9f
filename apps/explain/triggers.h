#pragma once

#include <string>

#include "engine/capture/contents.h"

/// Why a recorder wrote what it did. The texts are the user's: escape them for where they are shown.
namespace rdmascope::explain {

/// "NCCL timeout", or "cnp_sent > 50k/s (mlx5_0/1/devx)".
[[nodiscard]] std::string reason_of(const capture::Event& event);
/// "2026-12-25 03:12:07.123456 UTC on gpu017: NCCL timeout".
[[nodiscard]] std::string describe_trigger(const capture::Event& event);

}  // namespace rdmascope::explain
