#pragma once

#include <span>
#include <string>

#include "apps/cli/arguments.h"
#include "engine/analysis/report.h"

/// What the commands that judge recordings share.
namespace rdmascope::analyze {

/// Analyses files and directories under the options of cli::kSelection and cli::kRecordings, and --parameter. Shows
/// its progress on a terminal.
[[nodiscard]] analysis::Report report_on(std::span<const std::string> paths, const cli::Arguments& arguments,
                                         bool plots);

/// --fail-on. Ask before the work, so that a mistake in it is reported at once.
[[nodiscard]] std::optional<analysis::Severity> failing_severity(const cli::Arguments& arguments);

/// 3 if a finding is at least that severe, else 0.
[[nodiscard]] int exit_status(std::span<const analysis::Finding> findings, std::optional<analysis::Severity> failing);

}  // namespace rdmascope::analyze
