#pragma once

#include <span>
#include <string>

#include "apps/top/columns.h"

/// The view as lines for a pipe or a log.
namespace rdmascope::top {

[[nodiscard]] std::string plain_heading();

/// A line for each port, with a word under each heading; then one that starts with '#' for each of `episodes`.
[[nodiscard]] std::string plain_lines(const Board& board, const Column* sort, std::span<const EpisodePtr> episodes);

}  // namespace rdmascope::top
