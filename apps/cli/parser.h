#pragma once

#include <optional>
#include <span>

#include "apps/cli/command.h"

namespace rdmascope::cli {

struct Invocation {
  const Command* command;
  Arguments arguments;
};

/// Nothing if it has printed the help or the version instead. Throws a UsageError.
[[nodiscard]] std::optional<Invocation> parse_command_line(std::span<const Command> commands, int argc, char** argv);

}  // namespace rdmascope::cli
