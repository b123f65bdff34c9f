#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/analysis/files.h"
#include "engine/capture/player.h"

/// The files of one host, on their way into one Analyzer.
namespace rdmascope::analysis {

/// Whose frames a file holds and when they start, from its first block. Nothing is known of a pipe.
struct Preview {
  std::string path;
  std::set<std::string> owners;  ///< Hosts, or "/DEVICE" where there is none.
  std::optional<Nanos> first_ns;
};

[[nodiscard]] Preview preview_file(const std::string& path, const capture::PlayOptions& options);

/// The names that the files had, selected or not: a pattern that matches none of them is a mistake.
struct Names {
  static constexpr std::size_t kMostKept = 4096;
  std::set<std::string> hosts;
  std::map<std::string, Presence> devices;
  std::map<std::string, Counter> counters;
};

struct HostResult {
  Report report;  ///< Without findings.
  Names names;
};

[[nodiscard]] bool wants_host(const FileOptions& files, const std::string& host);

/// Plays the files in order of time, side by side where they overlap.
[[nodiscard]] HostResult analyze_host(std::vector<Preview> previews, const FileOptions& files, Span window,
                                      capture::PlayOptions play_options, Analyzer::Options options);

}  // namespace rdmascope::analysis
