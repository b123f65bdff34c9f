#pragma once

#include <algorithm>

#include "engine/base/nanos.h"

namespace rdmascope::poll {

/// Waits that double, up to a limit.
class Backoff {
 public:
  Backoff(Nanos first, Nanos longest) noexcept : first_(first), longest_(longest) {}

  /// Returns when to try again.
  Nanos fail(Nanos now) noexcept { return retry_at_ = now + (wait_ = next_wait()); }
  void set_longest(Nanos longest) noexcept { longest_ = longest; }
  void succeed() noexcept { wait_ = retry_at_ = 0; }

  [[nodiscard]] Nanos next_wait() const noexcept { return std::min(wait_ == 0 ? first_ : 2 * wait_, longest_); }
  [[nodiscard]] bool may_try(Nanos now) const noexcept { return now >= retry_at_; }

 private:
  Nanos first_;
  Nanos longest_;
  Nanos wait_ = 0;
  Nanos retry_at_ = 0;
};

}  // namespace rdmascope::poll
