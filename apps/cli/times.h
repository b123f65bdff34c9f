#pragma once

#include <optional>
#include <utility>

#include "apps/cli/arguments.h"
#include "engine/base/nanos.h"

namespace rdmascope::cli {

/// --from and --to as Unix times; without them, all time. Each is a date, a time of day, a Unix time in any unit, or a
/// duration after `first_ns`, the time of the first frame. Throws a UsageError.
[[nodiscard]] std::pair<Nanos, Nanos> window_from(const Arguments& arguments, std::optional<Nanos> first_ns);

}  // namespace rdmascope::cli
