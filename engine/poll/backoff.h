#pragma once

#include <algorithm>

#include "engine/base/nanos.h"

namespace rdmascope::poll {

/// Waits that double, up to a limit.
class Backoff {
 public:
  Backoff(Nanos first, Nanos longest) noexcept : first_(first), longest_(longest) {}

  void fail(Nanos now) noexcept {
    wait_ = std::min(wait_ == 0 ? first_ : 2 * wait_, longest_);
    retry_at_ = now + wait_;
  }
  void succeed() noexcept { wait_ = retry_at_ = 0; }

  [[nodiscard]] bool failing() const noexcept { return wait_ != 0; }
  [[nodiscard]] bool may_try(Nanos now) const noexcept { return now >= retry_at_; }

 private:
  Nanos first_;
  Nanos longest_;
  Nanos wait_ = 0;
  Nanos retry_at_ = 0;
};

}  // namespace rdmascope::poll
