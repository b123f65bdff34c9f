#pragma once

#include <span>
#include <string>

#include "engine/analysis/analyzer.h"
#include "engine/capture/player.h"
#include "engine/model/selection.h"

namespace rdmascope::analysis {

/// Analyses captures and CSV files together. They may come in any order, overlap, and be of any hosts: each host's are
/// played in order of time, one host after another. Throws an Error that names the file at fault.
[[nodiscard]] Report analyze_files(std::span<const std::string> paths, const Selection& selection,
                                   const capture::PlayOptions& play_options, Analyzer::Options options);

}  // namespace rdmascope::analysis
