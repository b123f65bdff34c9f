#pragma once

#include <span>

#include "apps/top/canvas.h"
#include "apps/top/view.h"

/// The parts of the screen. Each draws into whole rows of the canvas.
namespace rdmascope::top {

struct Rows {
  int top;
  int count;

  [[nodiscard]] int end() const noexcept { return top + count; }
};

inline constexpr int kTableHeadingRows = 2;

/// The headings, then `shown`. The columns suit all of `ports`, so that they stay put while scrolling.
void draw_table(Canvas& canvas, int top, const Board& board, const View& view, std::span<const PortRow* const> ports,
                std::span<const PortRow* const> shown);

/// One port's signals as charts. Returns how many of `rows` it used.
int draw_detail(Canvas& canvas, Rows rows, const Board& board, const View& view, const PortRow& port);

/// Whose traffic the port carries, if the engine says. Returns how many of `rows` it used.
int draw_owners(Canvas& canvas, Rows rows, const PortRow& port);

/// The conditions of `ports`, the worst first. Returns how many of `rows` it used.
int draw_conditions(Canvas& canvas, Rows rows, std::span<const PortRow* const> ports, bool explain);

/// The latest episodes of `ports`; with `explain`, the newest with its evidence.
void draw_episodes(Canvas& canvas, Rows rows, std::span<const PortRow* const> ports, bool explain);

/// Null if it has had none.
[[nodiscard]] const Episode* latest_episode(const PortRow& port);

}  // namespace rdmascope::top
