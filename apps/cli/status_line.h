#pragma once

#include <string_view>

#include "engine/base/nanos.h"

namespace rdmascope::cli {

/// A line of progress that is redrawn in place below the log, if stderr is a terminal.
class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine();

  /// Whether it is time for show(). Never, unless this process has the terminal.
  [[nodiscard]] bool due(Nanos monotonic);
  void show(std::string_view text) const;

 private:
  bool on_terminal_;
  Nanos next_ = 0;
};

}  // namespace rdmascope::cli
