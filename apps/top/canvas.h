#pragma once

#include <climits>
#include <cstdint>
#include <string_view>
#include <vector>

namespace rdmascope::top {

enum class Style : std::uint8_t { plain, faint, strong, selected, rx, tx, warning, alarm, badge };

/// What a terminal will show. Whatever is drawn outside it is dropped, and whatever text it is given stays text.
class Canvas {
 public:
  struct Cell {
    wchar_t glyph = L' ';  ///< 0 under the right half of a wide character.
    Style style = Style::plain;
  };

  /// `unicode` says that the locale is UTF-8; else only ASCII is drawn.
  Canvas(int width, int height, bool unicode);

  [[nodiscard]] int width() const noexcept { return width_; }
  [[nodiscard]] int height() const noexcept { return height_; }
  [[nodiscard]] const Cell& at(int x, int y) const { return cells_[y * width_ + x]; }
  /// One or the other, as the locale allows.
  template <class Text>
  [[nodiscard]] Text pick(Text fancy, Text ascii) const noexcept {
    return unicode_ ? fancy : ascii;
  }

  void set(int x, int y, wchar_t glyph, Style style);
  /// Returns the column after the text. If it needs more than `room` columns, it ends in an ellipsis.
  int write(int x, int y, std::string_view text, Style style = Style::plain, int room = INT_MAX);
  /// If it needs more than `room` columns, its start gives way: ports' names differ at their ends.
  void write_tail(int x, int y, std::string_view text, Style style, int room);
  /// So that it ends before column `end`. Returns where it starts.
  int write_right(int end, int y, std::string_view text, Style style = Style::plain);
  /// A line across row `y`.
  void rule(int y);

  /// How many columns write() needs for `text`.
  [[nodiscard]] int measure(std::string_view text) const { return static_cast<int>(shape(text).size()); }

 private:
  [[nodiscard]] std::vector<wchar_t> shape(std::string_view text) const;

  int width_;
  int height_;
  bool unicode_;
  std::vector<Cell> cells_;
};

}  // namespace rdmascope::top
