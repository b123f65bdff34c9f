#pragma once

#include <memory>

#include "engine/capture/input.h"
#include "engine/capture/player.h"

namespace rdmascope::capture::csv {

/// Plays the CSV of `dump` and `export`, or another sampler's. See doc/formats.md.
[[nodiscard]] std::unique_ptr<Player> read(Input input, const PlayOptions& options);

}  // namespace rdmascope::capture::csv
