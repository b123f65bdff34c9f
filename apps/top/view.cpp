#include "apps/top/view.h"

#include <algorithm>
#include <utility>

namespace rdmascope::top {
namespace {

/// The name comes before the first column and after the last.
const Column* step_sort(const Column* sort, int step) {
  const std::ptrdiff_t choices = std::ssize(columns()) + 1;
  const std::ptrdiff_t next = ((sort != nullptr ? sort - columns().data() + 1 : 0) + step + choices) % choices;
  return next == 0 ? nullptr : &columns()[next - 1];
}

}  // namespace

int View::selected_row(std::span<const PortRow* const> ports) const {
  const auto found = std::ranges::find(ports, selected, &PortRow::name);
  return found == ports.end() ? 0 : static_cast<int>(found - ports.begin());
}

void View::press(Key key, const Board& board) {
  if (key == Key::redraw || std::exchange(helping, false)) return;
  const std::vector<const PortRow*> ports = sorted_ports(board, sort, reversed);
  const int count = static_cast<int>(ports.size());
  const auto move = [&](int rows) {
    if (count > 0) selected = ports[std::clamp(selected_row(ports) + rows, 0, count - 1)]->name;
  };
  // clang-format off
  switch (key) {
    case Key::up:            move(-1); break;
    case Key::down:          move(1); break;
    case Key::page_up:       move(-page_rows); break;
    case Key::page_down:     move(page_rows); break;
    case Key::first:         move(-count); break;
    case Key::last:          move(count); break;
    case Key::sort_next:     sort = step_sort(sort, 1); break;
    case Key::sort_previous: sort = step_sort(sort, -1); break;
    case Key::reverse:       reversed = !reversed; break;
    case Key::focus:         move(0); focused = !focused; break;
    case Key::back:          focused = false; break;
    case Key::pause:         paused = !paused; break;
    case Key::zoom_in:       zoom_step -= zoom_step > 0 ? 1 : 0; break;
    case Key::zoom_out:      zoom_step = std::min(zoom_step + 1, kZooms.size() - 1); break;
    case Key::help:          helping = true; break;
    case Key::quit:
    case Key::redraw:        break;
  }
  // clang-format on
}

}  // namespace rdmascope::top
