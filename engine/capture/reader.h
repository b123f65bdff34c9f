#pragma once

#include <memory>

#include "engine/capture/input.h"
#include "engine/capture/player.h"

namespace rdmascope::capture {

/// Whether `input` starts with a capture, be its first bytes damaged.
[[nodiscard]] bool holds_capture(Input& input);

[[nodiscard]] std::unique_ptr<Player> read_capture(Input input, const PlayOptions& options);

}  // namespace rdmascope::capture
