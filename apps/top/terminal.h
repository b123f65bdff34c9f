#pragma once

#include <memory>
#include <optional>

#include "apps/top/canvas.h"
#include "apps/top/view.h"

namespace rdmascope::top {

/// Standard output as a screen. The terminal is put back when this ends, and when a signal ends the process.
class Terminal {
 public:
  /// Whether standard output is a terminal that can be drawn on. It sets the locale's character type, so call it
  /// before there are threads.
  [[nodiscard]] static bool available();

  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  /// Never waits. A resize comes as Key::redraw.
  [[nodiscard]] std::optional<Key> next_key();

  [[nodiscard]] Canvas blank_canvas() const;
  void show(const Canvas& canvas) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rdmascope::top
