#pragma once

#include <array>
#include <string>

#include "apps/top/columns.h"

namespace rdmascope::top {

enum class Key : std::uint8_t {
  up,
  down,
  page_up,
  page_down,
  first,
  last,
  sort_next,
  sort_previous,
  reverse,
  focus,
  back,
  pause,
  zoom_in,
  zoom_out,
  help,
  quit,
  redraw,
};

/// What the user has chosen to look at.
struct View {
  static constexpr std::array kZooms{1, 2, 5, 10};  ///< Buckets in a column of a chart.

  const Column* sort = nullptr;  ///< Null for the name.
  bool reversed = false;
  std::string selected;  ///< A name, so that it stays with its port when the order changes. Empty for the first row.
  bool focused = false;  ///< On the selected port alone.
  bool paused = false;
  bool helping = false;
  std::size_t zoom_step = 2;
  int first_row = 0;  ///< Drawing sets these two.
  int page_rows = 1;

  [[nodiscard]] int zoom() const { return kZooms.at(zoom_step); }
  [[nodiscard]] int selected_row(std::span<const PortRow* const> ports) const;
  void press(Key key, const Board& board);
};

}  // namespace rdmascope::top
