#pragma once

#include <string>

/// Pages that are made from the product's own tables, so that they cannot drift from it.
namespace rdmascope::describe {

[[nodiscard]] std::string man_page();
[[nodiscard]] std::string bash_completion();
/// The generated parts of doc/commands.md and doc/counter-reference.md.
[[nodiscard]] std::string command_reference();
[[nodiscard]] std::string counter_reference();

}  // namespace rdmascope::describe
