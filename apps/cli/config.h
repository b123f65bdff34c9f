#pragma once

#include <span>

#include "apps/cli/command.h"

namespace rdmascope::cli {

/// Adds to `arguments` the options in the file of --config that no flag has set. Those that only other `commands` take
/// are passed over, so that one file serves them all. Throws a UsageError that names the line.
void apply_config(const Command& command, std::span<const Command> commands, Arguments& arguments);

}  // namespace rdmascope::cli
