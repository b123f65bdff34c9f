#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

/// What a path on the command line stands for.
namespace rdmascope::capture {

/// "-", a device or a pipe: it cannot be read twice, and is never in the way of output.
[[nodiscard]] bool is_stream(const std::string& path);

[[nodiscard]] bool is_directory(const std::string& path);

/// A full disk or a loss of power leaves the last file of a rotation so.
[[nodiscard]] bool is_empty_file(const std::string& path);

/// `paths`, with each directory replaced by the captures and CSV files in it, in order of name. Throws an Error if a
/// directory has none.
[[nodiscard]] std::vector<std::string> expand_paths(std::span<const std::string> paths);

/// Whether writing `output` would destroy `input`, which may be "-" for standard input.
[[nodiscard]] bool overwrites(const std::string& output, const std::string& input);

/// Throws a UsageError if `output` is a directory, or is "-" and that is a terminal.
void check_fit_for_capture(const std::string& output);

/// Where the extension of the file's name begins, with its dot; the end if it has none.
[[nodiscard]] std::size_t extension_at(const std::string& path);

/// "logs/." for "logs/run.rsc", and "." for "run.rsc".
[[nodiscard]] std::string directory_of(const std::string& path);

}  // namespace rdmascope::capture
