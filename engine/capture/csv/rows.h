#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/capture/input.h"

namespace rdmascope::capture::csv {

/// Stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

/// One row's cells, trimmed and unquoted.
struct Cells {
  std::string text;
  std::vector<std::uint32_t> starts{0};  ///< And the last one's end.
  char separator = ',';
  bool whole = false;

  [[nodiscard]] std::size_t size() const noexcept { return starts.size() - 1; }
  [[nodiscard]] std::string_view operator[](std::size_t i) const noexcept {
    return {text.data() + starts[i], starts[i + 1] - starts[i]};
  }
  /// Spreadsheets end rows with spare separators.
  void drop_empty_beyond(std::size_t count) {
    while (size() > count && (*this)[size() - 1].empty()) starts.pop_back();
  }
};

/// A UTF-8 file as lines, which libcsv splits. It goes line by line since titles and comments are not CSV.
class Rows {
 public:
  explicit Rows(Input input);
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() { csv_free(&parser_); }

  /// Moves to the next line. False at the end. Throws an Error.
  [[nodiscard]] bool next();
  /// Splits the line, less a leading #. False if a quote is left open; with `many_lines` it first takes in more lines.
  [[nodiscard]] bool split(char separator, bool many_lines, Cells& cells);

  [[nodiscard]] const std::string& line() const noexcept { return line_; }
  [[nodiscard]] std::uint64_t number() const noexcept { return number_; }
  /// Whether the file ends in the middle of this row's first line.
  [[nodiscard]] bool unfinished() const noexcept { return lines_ended_ < number_; }
  [[nodiscard]] const Input& input() const noexcept { return input_; }

 private:
  bool append_line();

  Input input_;
  csv_parser parser_{};
  std::string line_;
  std::uint64_t number_ = 0;
  std::uint64_t lines_ended_ = 0;
};

}  // namespace rdmascope::capture::csv
