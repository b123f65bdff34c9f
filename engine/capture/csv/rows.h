#pragma once

#include <iconv.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/capture/input.h"

namespace rdmascope::capture::csv {

/// Stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

/// Splits `line` into trimmed cells, which point into it: quotes are undone in place. False if a quote is left open.
bool split_cells(std::string& line, char separator, std::vector<std::string_view>& cells);

/// A text file as lines and cells: UTF-8, or UTF-16 with a byte-order mark; lines end in LF, CRLF or CR.
class Rows {
 public:
  static constexpr std::size_t kLongestRow = std::size_t{4} << 20;

  explicit Rows(Input input);

  /// Moves to the next line. False at the end. Throws an Error.
  [[nodiscard]] bool next();
  [[nodiscard]] const std::string& line() const noexcept { return line_; }
  /// The line's cells, valid until next(). It takes in further lines while a quote is open.
  [[nodiscard]] std::vector<std::string_view>& cells(char separator);

  /// From 1.
  [[nodiscard]] std::uint64_t number() const noexcept { return number_; }
  /// Whether the file ends without ending this line.
  [[nodiscard]] bool unfinished() const noexcept { return unfinished_; }
  [[nodiscard]] const Input& input() const noexcept { return input_; }

 private:
  bool append_line();
  bool refill();

  Input input_;
  std::unique_ptr<void, int (*)(iconv_t)> from_utf16_{nullptr, iconv_close};
  std::string converted_;
  std::string_view text_;  ///< Read and not yet split into lines.
  std::string line_;
  std::string unquoted_;
  std::vector<std::string_view> cells_;
  std::uint64_t number_ = 0;
  std::uint64_t lines_read_ = 0;
  bool after_return_ = false;
  bool unfinished_ = false;
};

}  // namespace rdmascope::capture::csv
