#include "apps/top/chart.h"

#include <algorithm>
#include <cmath>

namespace rdmascope::top {
namespace {

constexpr int kLevels = 8;

Style style_of(Signal signal) {
  if (signal == Signal::rx_bytes || signal == Signal::wire_rx_bytes) return Style::rx;
  return signal == Signal::tx_bytes || signal == Signal::wire_tx_bytes ? Style::tx : Style::warning;
}

}  // namespace

Chart::Chart(const Board& board, const PortRow& port, std::initializer_list<Signal> signals, int width, int zoom)
    : bars_(std::max(width, 0)),
      traffic_(definition(*signals.begin()).unit == Unit::bytes),
      style_(style_of(*signals.begin())),
      line_rate_(traffic_ ? static_cast<double>(port.rate_bps) / 8 : 0) {
  // Columns start at whole multiples of their length, so that a bar keeps its height as it moves left.
  std::int64_t first = (board.now_ns / board.bucket_ns / zoom - width + 1) * zoom;
  for (Bar& bar : bars_) {
    const std::int64_t last = first + zoom - 1;
    for (const Signal signal : signals) {
      const Sum sum = port.trends[signal].history.sum(first, last);
      // A burst of events in a column that is only partly known must not dwarf the rest.
      const bool whole = traffic_ || !sum.mean();
      bar.mean = std::max(bar.mean, whole ? sum.mean() : sum.amount / to_seconds(zoom * board.bucket_ns));
      bar.congested |= port.trends[signal].congestion.sum(first, last).amount > 0;
      bar.peak = std::max(bar.peak, sum.peak().value_or(0));
    }
    highest_mean_ = std::max(highest_mean_, bar.mean.value_or(0));
    first += zoom;
  }
}

void Chart::draw(Canvas& canvas, int x, int y, int height) const {
  const wchar_t* blocks = canvas.pick(L"▁▂▃▄▅▆▇█", L"..::=###");
  // Events stop short of the row above.
  const double full = traffic_ ? std::max(line_rate_, highest_mean_) : highest_mean_ * kLevels / (kLevels - 2);
  const int bottom = y + height - 1;
  const auto level = [&](double rate) {
    return static_cast<int>(std::clamp<double>(std::round(rate / full * height * kLevels), 1, height * kLevels));
  };
  for (const Bar& bar : bars_) {
    if (bar.mean == 0) {
      canvas.set(x, bottom, L'_', Style::faint);
    } else if (bar.mean) {
      if (traffic_) canvas.set(x, bottom - (level(bar.peak) - 1) / kLevels, canvas.pick(L'·', L'\''), Style::faint);
      for (int row = bottom, left = level(*bar.mean); left > 0; --row, left -= kLevels) {
        canvas.set(x, row, blocks[std::min(left, kLevels) - 1], bar.congested ? Style::alarm : style_);
      }
    }
    ++x;
  }
}

}  // namespace rdmascope::top
