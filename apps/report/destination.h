#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rdmascope::report {

/// Throws an Error unless a report can go to `path` without loss. An earlier report may be replaced, any other file
/// only if `force`, and one of `inputs` never: `--html *.rsc` is easily typed.
void check_destination(const std::string& path, std::span<const std::string> inputs, bool force);

/// Puts `page` in the place of what is at `path`, or throws an Error and leaves that as it was.
void write_page(const std::string& path, std::string_view page);

}  // namespace rdmascope::report
