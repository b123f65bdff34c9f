#include "apps/top/screen.h"

#include <fmt/core.h>

#include <algorithm>

#include "apps/top/panes.h"
#include "engine/base/counted.h"
#include "engine/base/quantity.h"

namespace rdmascope::top {
namespace {

constexpr int kEpisodeRowsKept = 4;
constexpr int kLeastDetailRows = 4;

struct Hint {
  std::string_view keys;
  std::string_view meaning;
};

constexpr Hint kKeyHints[] = {{"q", "quit"}, {"?", "help"},       {"j/k", "select"}, {"enter", "explain"},
                              {"s", "sort"}, {"space", "freeze"}, {"+/-", "zoom"},   {"r", "reverse"}};
constexpr Hint kHintsInHelp[] = {{"q", "quit"}, {"esc", "back"}};

constexpr Hint kHelp[] = {
    {"up down j k", "Select a port; also page up, page down, home and end"},
    {"enter", "Show only that port, with the evidence for its latest episode"},
    {"s S left right", "Sort by the next or the previous column; r reverses"},
    {"space p", "Freeze the view; measuring continues"},
    {"+ -", "Less or more time in each bar"},
    {"q", "Quit"},
    {},
    {"mean, peak", "Of the last interval; the peak is its highest single sample"},
    {"ECN", "Packets that arrived with a congestion mark"},
    {"CNP", "Out: asks senders to slow down. In: is told to slow down"},
    {"PFC", "Pauses sent and received: share of time, or frames a second"},
    {"WAIT, ERR", "Ticks without credits; drops, NAKs, timeouts and link errors"},
    {"AGE, EVERY", "Age of the newest sample; period, with * if the budget set it"},
    {"FLAGS", "Lost samples, Missing, Reset, Stuck at maximum, Uncertain"},
    {"LOAD", "The busier direction against the line rate; red in episodes"},
    {"-", "The port has no such counter"},
    {"?", "The port has the counter, but no valid recent rate"},
};

void draw_title(Canvas& canvas, const Board& board, const View& view, std::string_view ports) {
  int x = canvas.write(0, 0, "rdmascope", Style::strong) + 1;
  const auto badge = [&](bool shown, std::string_view text, Style style) {
    if (shown) x = canvas.write(x, 0, text, style) + 1;
  };
  badge(std::ranges::any_of(board.ports, [](auto& port) { return port.second.simulated; }), " SIMULATED ",
        Style::badge);
  badge(view.paused, " FROZEN ", Style::selected);
  badge(!board.engine_running, "NO ENGINE", Style::alarm);

  // What has no room is left out, the least useful first.
  int end = canvas.width();
  const std::string window = "rates over " + format_duration(board.interval_ns);
  const std::string clock = time_of_day(board.now_ns, false);
  for (const std::string_view text : {std::string_view(clock), ports, std::string_view(window)}) {
    if (!text.empty() && end - canvas.measure(text) >= x) end = canvas.write_right(end, 0, text, Style::faint) - 2;
  }
  canvas.write(x, 0, board.host, Style::plain, end - x);
}

void draw_key_hints(Canvas& canvas, const View& view) {
  const int y = canvas.height() - 1;
  int x = 0;
  for (auto [keys, meaning] : view.helping ? std::span<const Hint>(kHintsInHelp) : kKeyHints) {
    if (keys == "enter" && view.focused) meaning = "back";
    if (keys == "space" && view.paused) meaning = "resume";
    if (x + canvas.measure(keys) + 1 + canvas.measure(meaning) > canvas.width()) break;
    x = canvas.write(canvas.write(x, y, keys, Style::strong) + 1, y, meaning, Style::faint) + 2;
  }
}

void draw_help(Canvas& canvas, Rows rows) {
  const int spare = rows.count - static_cast<int>(std::size(kHelp));
  const int end = spare < 0 ? rows.end() - 1 : rows.end();
  int y = spare > 0 ? rows.top + 1 : rows.top;
  for (const auto [keys, meaning] : kHelp) {
    if (y >= end) break;
    canvas.write(1, y, keys, Style::strong);
    canvas.write(17, y++, meaning);
  }
  if (spare < 0) canvas.write(1, y, "A taller terminal shows the rest.", Style::faint);
}

/// The table comes first, then a few episodes, then charts. Returns the title's words on which ports are in sight.
std::string draw_ports(Canvas& canvas, Rows rows, const Board& board, View& view,
                       std::span<const PortRow* const> ports) {
  const int count = static_cast<int>(ports.size());
  const int selected = view.selected_row(ports);
  const int room = rows.count - kTableHeadingRows;
  const int page =
      view.focused ? 1 : std::clamp(room > 2 * kEpisodeRowsKept ? room - kEpisodeRowsKept : room, 1, count);
  view.page_rows = page;
  view.first_row = std::clamp(std::clamp(view.first_row, selected - page + 1, selected), 0, count - page);
  const auto shown = ports.subspan(view.first_row, page);
  draw_table(canvas, rows.top, board, view, ports, shown);

  int y = rows.top + kTableHeadingRows + page;
  y += draw_conditions(canvas, {y, std::max((rows.end() - y) / 3, std::min(2, rows.end() - y))},
                       view.focused ? shown : ports, view.focused);
  y += draw_owners(canvas, {y, (rows.end() - y) / (view.focused ? 2 : 3)}, *ports[selected]);
  const int left = rows.end() - y;
  const int for_detail = std::min(view.focused ? left / 2 : left * 3 / 5, left - kEpisodeRowsKept);
  if (for_detail >= kLeastDetailRows) y += draw_detail(canvas, {y, for_detail}, board, view, *ports[selected]);
  draw_episodes(canvas, {y, rows.end() - y}, view.focused ? shown : ports, view.focused);

  if (page == count) return counted(count, "port");
  if (page == 1) return fmt::format("port {} of {}", selected + 1, count);
  return fmt::format("ports {}-{} of {}", view.first_row + 1, view.first_row + page, count);
}

}  // namespace

void draw_screen(Canvas& canvas, const Board& board, View& view, std::string_view message) {
  const Rows body{1, canvas.height() - (message.empty() ? 2 : 3)};
  const std::vector<const PortRow*> ports = sorted_ports(board, view.sort, view.reversed);
  std::string in_sight;
  if (view.helping) {
    draw_help(canvas, body);
  } else if (body.count <= kTableHeadingRows) {
    canvas.write(0, 1, "The terminal is too small.");
  } else if (ports.empty()) {
    canvas.write(1, 2, "No port is being read. Waiting for one.");
  } else {
    in_sight = draw_ports(canvas, body, board, view, ports);
  }
  draw_title(canvas, board, view, in_sight);
  if (body.count <= kTableHeadingRows) return;
  canvas.write(0, body.end(), message, message.starts_with("warning") ? Style::warning : Style::faint);
  draw_key_hints(canvas, view);
}

}  // namespace rdmascope::top
