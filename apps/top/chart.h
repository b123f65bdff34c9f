#pragma once

#include <initializer_list>
#include <vector>

#include "apps/top/board.h"
#include "apps/top/canvas.h"

namespace rdmascope::top {

/// Bars of a port's history, the newest on the right. One row high, it is a sparkline.
class Chart {
 public:
  /// A column is `zoom` buckets. Of several signals it shows the highest.
  Chart(const Board& board, const PortRow& port, std::initializer_list<Signal> signals, int width, int zoom);

  [[nodiscard]] bool ever_grew() const noexcept { return highest_mean_ > 0; }

  /// Traffic is drawn against the line rate, with a dot at each column's peak; anything else against its own highest.
  void draw(Canvas& canvas, int x, int y, int height) const;

 private:
  struct Bar {
    std::optional<double> mean;
    double peak = 0;
    bool congested = false;
  };

  std::vector<Bar> bars_;
  bool traffic_;
  Style style_;
  double line_rate_;
  double highest_mean_ = 0;
};

}  // namespace rdmascope::top
