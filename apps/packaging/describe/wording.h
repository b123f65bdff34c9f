#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/command.h"

/// What the pages say alike, before each marks it up.
namespace rdmascope::describe {

/// "-o, --output FILE".
[[nodiscard]] std::string spelling(const cli::Option& option);
/// "rdmascope export FILE [OPTION...]".
[[nodiscard]] std::string synopsis(const cli::Command& command);
/// The names of the commands that take `shared`.
[[nodiscard]] std::vector<std::string> takers_of(const cli::SharedOptions& shared);

struct Details {
  std::string prose;
  std::string listing;  ///< The indented lines at the end, whose layout matters.
};
[[nodiscard]] Details details_of(const cli::Command& command);

/// `text` with a backslash before each of `characters`.
[[nodiscard]] std::string escaped(std::string_view text, std::string_view characters);
/// `text` as it is in a Markdown paragraph or table cell.
[[nodiscard]] inline std::string markdown(std::string_view text) { return escaped(text, "\\*<[|`"); }

}  // namespace rdmascope::describe
