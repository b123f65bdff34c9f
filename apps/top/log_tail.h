#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "engine/base/nanos.h"

namespace rdmascope::top {

/// Holds the log while the screen is in use, and prints it afterwards.
class LogTail {
 public:
  LogTail();
  LogTail(const LogTail&) = delete;
  LogTail& operator=(const LogTail&) = delete;
  ~LogTail();

  /// The newest line, for a few seconds; then "".
  [[nodiscard]] std::string latest() const;

 private:
  mutable std::mutex mutex_;
  std::deque<std::string> lines_;
  std::size_t dropped_ = 0;
  Nanos shown_until_ = 0;
};

}  // namespace rdmascope::top
