#pragma once

#include <cstddef>
#include <string>

/// What a path on the command line stands for.
namespace rdmascope::capture {

/// "-", a device or a pipe: it cannot be read twice, and is never in the way of output.
[[nodiscard]] bool is_stream(const std::string& path);

/// Whether writing `output` would destroy `input`, which may be "-" for standard input.
[[nodiscard]] bool overwrites(const std::string& output, const std::string& input);

/// Throws a UsageError if `output` is a directory, or is "-" and that is a terminal.
void check_fit_for_capture(const std::string& output);

/// Where the extension of the file's name begins, with its dot; the end if it has none.
[[nodiscard]] std::size_t extension_at(const std::string& path);

/// "logs/." for "logs/run.rsc", and "." for "run.rsc".
[[nodiscard]] std::string directory_of(const std::string& path);

}  // namespace rdmascope::capture
