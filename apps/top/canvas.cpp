#include "apps/top/canvas.h"

#include <algorithm>
#include <cwchar>

#include "engine/base/text.h"

namespace rdmascope::top {

Canvas::Canvas(int width, int height, bool unicode)
    : width_(std::max(width, 0)), height_(std::max(height, 0)), unicode_(unicode), cells_(width_ * height_) {}

void Canvas::set(int x, int y, wchar_t glyph, Style style) {
  if (x < 0 || x >= width_ || y < 0 || y >= height_) return;
  Cell* cell = &cells_[y * width_ + x];
  // Half of a wide character cannot stay.
  if (cell->glyph == 0 && x > 0 && glyph != 0) cell[-1].glyph = L' ';
  if (x + 1 < width_ && cell[1].glyph == 0) cell[1].glyph = L' ';
  *cell = {glyph, style};
}

std::vector<wchar_t> Canvas::shape(std::string_view text) const {
  const std::string safe = printable(text);
  std::vector<wchar_t> glyphs;
  for (std::string_view rest = safe; !rest.empty();) {
    wchar_t glyph = static_cast<unsigned char>(rest.front());
    std::size_t bytes = 1;
    int columns = 1;
    if (glyph > 0x7f) {
      std::mbstate_t state{};
      const std::size_t decoded = unicode_ ? std::mbrtowc(&glyph, rest.data(), rest.size(), &state) : 0;
      const bool valid = decoded > 0 && decoded <= rest.size();
      bytes = valid ? decoded : 1;
      columns = valid ? ::wcwidth(glyph) : 0;
    }
    // That covers the invisible characters that reorder text.
    glyphs.push_back(columns > 0 ? glyph : L'?');
    if (columns > 1) glyphs.push_back(0);
    rest.remove_prefix(bytes);
  }
  return glyphs;
}

int Canvas::write(int x, int y, std::string_view text, Style style, int room) {
  std::vector<wchar_t> glyphs = shape(text);
  room = std::min(room, width_ - x);
  if (room <= 0) return x;
  if (std::ssize(glyphs) > room) {
    glyphs.resize(glyphs[room - 1] == 0 ? room - 1 : room);
    glyphs.back() = pick(L'…', L'~');
  }
  for (const wchar_t glyph : glyphs) set(x++, y, glyph, style);
  return x;
}

void Canvas::write_tail(int x, int y, std::string_view text, Style style, int room) {
  std::vector<wchar_t> glyphs = shape(text);
  if (room <= 0) return;
  if (std::ssize(glyphs) > room) {
    glyphs.erase(glyphs.begin(), glyphs.end() - room);
    if (room > 1 && glyphs[1] == 0) glyphs.erase(glyphs.begin());
    glyphs.front() = pick(L'…', L'~');
  }
  for (const wchar_t glyph : glyphs) set(x++, y, glyph, style);
}

int Canvas::write_right(int end, int y, std::string_view text, Style style) {
  const int x = std::max(end - measure(text), 0);
  write(x, y, text, style, end - x);
  return x;
}

void Canvas::rule(int y) {
  for (int x = 0; x < width_; ++x) set(x, y, pick(L'─', L'-'), Style::faint);
}

}  // namespace rdmascope::top
