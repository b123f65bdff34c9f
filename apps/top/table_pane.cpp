#include <algorithm>
#include <cctype>

#include "apps/top/chart.h"
#include "apps/top/panes.h"
#include "engine/base/quantity.h"

namespace rdmascope::top {
namespace {

constexpr int kFigureWidth = 4;
constexpr int kStateWidth = 7;
constexpr int kPeriodWidth = 7;
constexpr int kWidthForPeriod = 140;
constexpr int kCauseWidth = 23;
constexpr int kShortestSparkline = 8;
constexpr int kLongestName = 24;

/// Where each column is. Those that matter less appear as the terminal widens.
struct Layout {
  Layout(const Canvas& canvas, const View& view, std::span<const PortRow* const> ports) {
    for (const PortRow* port : ports) name_width = std::max(name_width, canvas.measure(port->name));
    name_width = std::min({name_width, kLongestName, canvas.width() / 5});
    const bool roomy = canvas.width() - name_width >= 94;
    int x = 1 + name_width;
    if (roomy) link_end = x += 1 + kFigureWidth;

    const Column* previous = nullptr;
    for (const Column& column : columns()) {
      const bool some_have =
          std::ranges::any_of(ports, [&](auto* port) { return column.figure(*port).text != kAbsent; });
      const bool wanted = column.name == "wait" ? some_have : column.name != "errors" || roomy;
      if (!wanted && &column != view.sort) continue;
      const bool new_group = previous == nullptr || previous->group != column.group;
      figures.emplace_back(&column, x += kFigureWidth + (roomy && new_group ? 2 : 1));
      previous = &column;
    }
    const bool stretched = std::ranges::any_of(ports, [](auto* port) { return !port->period_reason.empty(); });
    if (stretched || canvas.width() - name_width >= kWidthForPeriod) period_end = x += 1 + kPeriodWidth;
    age_end = x += kFigureWidth + (roomy ? 2 : 1);
    state = x + 1;
    x = state + kStateWidth + 1;

    int left = canvas.width() - x;
    if (left > 3 * kShortestSparkline + 1 + kCauseWidth) {
      cause = canvas.width() - kCauseWidth;
      left -= kCauseWidth + 1;
    }
    sparklines = left > 3 * kShortestSparkline ? 2 : left >= kShortestSparkline / 2 ? 1 : 0;
    sparkline = x;
    sparkline_width = sparklines == 2 ? (left - 1) / 2 : left;
  }

  int name_width = 4;
  int link_end = 0;
  std::vector<std::pair<const Column*, int>> figures;  ///< Each with its end.
  int period_end = 0;
  int age_end;
  int state;
  int sparklines;
  int sparkline;
  int sparkline_width;
  int cause = 0;
};

void draw_headings(Canvas& canvas, int y, const Layout& layout, const View& view) {
  const auto style = [&](const Column* column) { return column == view.sort ? Style::selected : Style::faint; };
  canvas.write(1, y + 1, "PORT", view.sort == nullptr ? Style::selected : Style::strong);
  if (layout.link_end != 0) canvas.write_right(layout.link_end, y + 1, "LINK", Style::strong);
  for (std::size_t i = 0; i < layout.figures.size(); ++i) {
    const auto [column, end] = layout.figures[i];
    const bool ends_group = i + 1 == layout.figures.size() || layout.figures[i + 1].first->group != column->group;
    if (ends_group) canvas.write_right(end, y, column->group, Style::strong);
    canvas.write_right(end, y + 1, column->heading, style(column));
  }
  if (layout.period_end != 0) canvas.write_right(layout.period_end, y + 1, "EVERY", Style::strong);
  canvas.write_right(layout.age_end, y + 1, "AGE", Style::strong);
  canvas.write(layout.state, y + 1, "FLAGS", Style::strong);
  if (layout.sparklines > 0)
    canvas.write(layout.sparkline, y + 1, layout.sparklines == 1 ? "LOAD" : "RX", Style::strong);
  if (layout.sparklines == 2) canvas.write(layout.sparkline + layout.sparkline_width + 1, y + 1, "TX", Style::strong);
  if (layout.cause != 0) canvas.write(layout.cause, y + 1, "LAST EPISODE", Style::strong);
}

void draw_state(Canvas& canvas, int x, int y, const PortRow& port) {
  if (!port.live()) {
    canvas.write(x, y, port.state(), Style::alarm);
  } else if (!port.link_trouble.empty()) {
    canvas.write(x, y, port.link_trouble, Style::alarm);
  } else if (port.notices.empty()) {
    canvas.write(x, y, "ok", Style::faint);
  } else {
    for (const auto& [name, notice] : port.notices) canvas.set(x++, y, std::toupper(name.front()), Style::warning);
  }
}

void draw_row(Canvas& canvas, int y, const Layout& layout, const Board& board, const View& view, const PortRow& port) {
  if (layout.link_end != 0) {
    const std::string rate =
        port.rate_bps != 0 ? short_count(static_cast<double>(port.rate_bps)) : std::string(kAbsent);
    canvas.write_right(layout.link_end, y, rate, Style::faint);
  }
  for (const auto& [column, end] : layout.figures) {
    const Figure figure = column->figure(port);
    canvas.write_right(end, y, figure.text,
                       figure.order <= 0 ? Style::faint
                       : column->trouble ? Style::warning
                                         : Style::plain);
  }
  if (layout.period_end != 0) {
    std::string period = format_duration(port.period_ns) + (port.period_reason.empty() ? "" : "*");
    std::erase(period, ' ');
    canvas.write_right(layout.period_end, y, period, port.period_reason.empty() ? Style::faint : Style::warning);
  }
  canvas.write_right(layout.age_end, y, short_age(port.age_ns), port.live() ? Style::faint : Style::alarm);
  draw_state(canvas, layout.state, y, port);

  const auto sparkline = [&](int x, std::initializer_list<Signal> signals) {
    Chart(board, port, signals, layout.sparkline_width, view.zoom()).draw(canvas, x, y, 1);
  };
  if (layout.sparklines == 1) sparkline(layout.sparkline, {Signal::rx_bytes, Signal::tx_bytes});
  if (layout.sparklines == 2) {
    sparkline(layout.sparkline, {Signal::rx_bytes});
    sparkline(layout.sparkline + layout.sparkline_width + 1, {Signal::tx_bytes});
  }
  if (const Episode* episode = latest_episode(port); episode != nullptr && layout.cause != 0) {
    const Nanos ago = board.now_ns - episode->end_ns;
    canvas.write(layout.cause, y, to_string(episode->cause), ago < 2 * board.interval_ns ? Style::alarm : Style::plain);
    canvas.write_right(canvas.width(), y, episode->ongoing ? "now" : short_age(ago), Style::faint);
  }
}

}  // namespace

void draw_table(Canvas& canvas, int top, const Board& board, const View& view, std::span<const PortRow* const> ports,
                std::span<const PortRow* const> shown) {
  const Layout layout(canvas, view, ports);
  draw_headings(canvas, top, layout, view);
  const PortRow* selected = ports[view.selected_row(ports)];
  int y = top + kTableHeadingRows;
  for (const PortRow* port : shown) {
    if (port == selected) canvas.set(0, y, L'>', Style::strong);
    canvas.write_tail(1, y, port->name, port == selected ? Style::selected : Style::plain, layout.name_width);
    draw_row(canvas, y++, layout, board, view, *port);
  }
}

}  // namespace rdmascope::top
