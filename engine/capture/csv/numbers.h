#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace rdmascope::capture::csv {

/// Reads one file's numbers exactly, never through a double. It learns from those that leave no doubt whether the file
/// writes 1,234.5 or 1.234,5, and refuses what could be read either way or has lost digits.
class Numbers {
 public:
  explicit Numbers(char separator) : separator_(separator) {}

  /// `cell` times 10^`decimals`, to the nearest whole number; nothing for an empty cell, NA and the like.
  /// Throws an Error that finishes the sentence "the cell ...".
  [[nodiscard]] std::optional<std::uint64_t> read(std::string_view cell, int decimals = 0);

  /// Whether a count has had a fraction rounded off.
  [[nodiscard]] bool rounded() const noexcept { return rounded_; }

 private:
  std::optional<std::uint64_t> read_unusual(std::string_view cell, int decimals);
  std::size_t find_decimal_mark(std::string_view digits, bool fraction_expected);

  char separator_;
  char decimal_mark_ = 0;  ///< 0 until it is known.
  bool rounded_ = false;
};

}  // namespace rdmascope::capture::csv
