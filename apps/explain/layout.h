#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Text for a terminal. Both functions make their words printable.
namespace rdmascope::explain {

/// `text` after `lead`, wrapped to 100 columns.
[[nodiscard]] std::string paragraph(const std::string& lead, std::string_view text);

/// Empty if there is only the row of headings. `alignment` has a letter for each column: l or r.
[[nodiscard]] std::string table(std::string_view title, std::string_view alignment,
                                std::vector<std::vector<std::string>> rows);

}  // namespace rdmascope::explain
