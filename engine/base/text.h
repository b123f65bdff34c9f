#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rdmascope {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);

/// The trimmed, non-empty pieces between separators.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);
[[nodiscard]] std::string join(std::span<const std::string> pieces, std::string_view separator = ", ");

/// The whole of `text` as a number; nothing if it has a sign, other characters or too many digits.
[[nodiscard]] std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);

/// "1,4-6" as {1, 4, 5, 6}; nothing if it is malformed or names a number above `max`.
[[nodiscard]] std::optional<std::vector<unsigned>> parse_number_list(std::string_view text, unsigned max);

/// Shell-style matching. Equal text always matches, so a name that contains brackets can be typed as it is.
[[nodiscard]] bool glob_matches(const std::string& pattern, const std::string& text);

/// `text` with every sequence that is not valid UTF-8 replaced by U+FFFD.
[[nodiscard]] std::string valid_utf8(std::string_view text);

/// `text` made safe for a terminal: control characters and invalid UTF-8 become \xNN.
[[nodiscard]] std::string printable(std::string_view text);

/// `text` as a CSV cell: quoted where needed, and led by an apostrophe if a spreadsheet would run it as a formula.
[[nodiscard]] std::string csv_cell(std::string_view text);

}  // namespace rdmascope
