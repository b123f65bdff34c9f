#pragma once

#include <vector>

#include "apps/cli/command.h"

namespace rdmascope::commands {

/// In the order of --help.
[[nodiscard]] std::vector<cli::Command> all();

[[nodiscard]] cli::Command analyze_command();
[[nodiscard]] cli::Command check_command();
[[nodiscard]] cli::Command compare_command();
[[nodiscard]] cli::Command counters_command();
[[nodiscard]] cli::Command doctor_command();
[[nodiscard]] cli::Command dump_command();
[[nodiscard]] cli::Command events_command();
[[nodiscard]] cli::Command export_command();
[[nodiscard]] cli::Command info_command();
[[nodiscard]] cli::Command list_command();
[[nodiscard]] cli::Command pma_command();
[[nodiscard]] cli::Command record_command();
[[nodiscard]] cli::Command run_command();
[[nodiscard]] cli::Command serve_command();
[[nodiscard]] cli::Command simulate_command();
[[nodiscard]] cli::Command top_command();
[[nodiscard]] cli::Command who_command();
[[nodiscard]] cli::Command trigger_command();

}  // namespace rdmascope::commands
