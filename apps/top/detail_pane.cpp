#include <fmt/core.h>

#include <algorithm>

#include "apps/top/chart.h"
#include "apps/top/panes.h"
#include "engine/base/quantity.h"

namespace rdmascope::top {
namespace {

constexpr int kMeanEnd = 29;
constexpr int kChartStart = 31;
constexpr int kTallestChart = 6;

std::string rate_text(Signal signal, std::optional<double> rate) {
  if (!rate) return std::string(kUnknown);
  const Unit unit = definition(signal).unit;
  if (unit == Unit::bytes) return format_si(*rate * 8, "b/s");
  return unit == Unit::seconds ? short_percent(*rate) : short_count(*rate) + "/s";
}

void draw_title(Canvas& canvas, int y, const Board& board, const View& view, const PortRow& port) {
  canvas.rule(y);
  const std::string scale = fmt::format(" {} a bar ", format_duration(board.bucket_ns * view.zoom()));
  const int end = canvas.write_right(canvas.width() - 1, y, scale, Style::faint);
  const int x = canvas.write(1, y, " " + port.name + " ", Style::strong, end - 1);
  std::string link;
  if (port.rate_bps != 0) link = format_si(static_cast<double>(port.rate_bps), "b/s") + " ";
  if (port.link_layer != LinkLayer::unknown) link.append(to_string(port.link_layer)).append(" ");
  canvas.write(x, y, link + (link.empty() ? "" : "by ") + port.sources + " ", Style::faint, end - x - 1);
}

void draw_signal(Canvas& canvas, Rows rows, const PortRow& port, Signal signal, const Chart& chart) {
  const Sum& recent = port.trends[signal].recent.value();
  canvas.write(1, rows.top, to_string(signal));
  canvas.write_right(kMeanEnd, rows.top, rate_text(signal, recent.mean()), Style::strong);
  if (rows.count > 1) {
    canvas.write(3, rows.top + 1, "peak", Style::faint);
    canvas.write_right(kMeanEnd, rows.top + 1, rate_text(signal, recent.peak()), Style::faint);
  }
  chart.draw(canvas, kChartStart, rows.top, rows.count);
}

}  // namespace

int draw_detail(Canvas& canvas, Rows rows, const Board& board, const View& view, const PortRow& port) {
  draw_title(canvas, rows.top, board, view, port);
  int y = rows.top + 1;
  if (!port.period_reason.empty()) canvas.write(1, y++, "Read " + period_of(port), Style::warning);
  if (const auto* borrowed =
          std::ranges::find_if(port.trends.items, [](const Trend& one) { return !one.owner.empty(); });
      borrowed != port.trends.items.end()) {
    canvas.write(1, y++, "Pause, wire and link errors are the whole link's, as " + borrowed->owner + " counts them",
                 Style::faint);
  }
  for (const auto& [name, notice] : port.notices) {
    const std::string_view label = name == "saturated" ? std::string_view("counter maxed") : name;
    if (y < rows.end()) canvas.write(1, y++, fmt::format("{}: {}", label, notice.subject), Style::warning);
  }

  // Traffic always, and the rest if it has moved. Packets stand in where there are no bytes.
  std::vector<std::pair<Signal, Chart>> charts;
  int traffic = 0;
  for (const analysis::SignalDef& def : analysis::kSignals) {
    const bool packets = def.signal == Signal::rx_packets || def.signal == Signal::tx_packets;
    const bool wire = def.signal == Signal::wire_rx_bytes || def.signal == Signal::wire_tx_bytes;
    if (!port.trends[def.signal].present || (packets && traffic > 0) || (wire && !port.shares_link)) continue;
    Chart chart(board, port, {def.signal}, canvas.width() - kChartStart, view.zoom());
    traffic += def.unit == Unit::bytes ? 1 : 0;
    if (def.unit == Unit::bytes || chart.ever_grew()) charts.emplace_back(def.signal, std::move(chart));
  }
  const int spare = rows.end() - y - static_cast<int>(charts.size());
  const int tall = std::clamp(1 + spare / std::max(traffic, 1), 1, kTallestChart);
  std::string unseen;
  for (const auto& [signal, chart] : charts) {
    const int height = definition(signal).unit == Unit::bytes ? tall : 1;
    if (spare < 0 && y + 1 >= rows.end()) {
      unseen += fmt::format("{} {} {}", unseen.empty() ? "also" : ",", to_string(signal),
                            rate_text(signal, port.trends[signal].recent.value().mean()));
      continue;
    }
    draw_signal(canvas, {y, height}, port, signal, chart);
    y += height;
  }
  if (!unseen.empty() && y < rows.end()) canvas.write(1, y++, unseen, Style::faint);
  return y - rows.top;
}

}  // namespace rdmascope::top
