#pragma once

#include <span>
#include <string>

namespace rdmascope::report {

/// Throws an Error unless a report can go to `path` without loss. An earlier report may be replaced, any other file
/// only if `force`, and one of `inputs` never: `--html *.rsc` is easily typed.
void check_destination(const std::string& path, std::span<const std::string> inputs, bool force);

}  // namespace rdmascope::report
