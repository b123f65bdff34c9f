#pragma once

#include <memory>
#include <string>

#include "engine/capture/player.h"

namespace rdmascope::capture {

/// Plays the captures and CSV files of a directory one after another, as if they were one file.
[[nodiscard]] std::unique_ptr<Player> read_directory(const std::string& path, const PlayOptions& options);

}  // namespace rdmascope::capture
