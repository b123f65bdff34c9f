#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/analysis/analyzer.h"
#include "engine/model/selection.h"

namespace rdmascope::analysis {

struct FileOptions {
  Selection selection;
  std::vector<std::string> hosts;   ///< Globs. Empty for all.
  std::uint64_t line_rate_bps = 0;  ///< Overrides the streams' own, unless 0.
  /// The times that are wanted, given that of the first frame, which is not known of a pipe. By default, all.
  std::function<Span(std::optional<Nanos> first_ns)> window;
  /// Called now and then on the caller's thread, with the share of the files that has been read.
  std::function<void(double)> progress;
};

/// Analyses captures and CSV files together. They may come in any order, overlap, and be of any hosts: each host's are
/// played in order of time, and several hosts at once. Throws an Error that names the file at fault.
[[nodiscard]] Report analyze_files(std::span<const std::string> paths, const FileOptions& files,
                                   Analyzer::Options options);

}  // namespace rdmascope::analysis
