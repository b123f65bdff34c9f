#pragma once

#include <string_view>

#include "apps/top/canvas.h"
#include "apps/top/view.h"

namespace rdmascope::top {

/// Shares the canvas out among the panes, and scrolls `view` to keep its port in sight. `message` may be empty.
void draw_screen(Canvas& canvas, const Board& board, View& view, std::string_view message);

}  // namespace rdmascope::top
