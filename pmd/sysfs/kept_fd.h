#pragma once

#include "engine/base/fd.h"

namespace rdmascope::pmd::sysfs {

/// A descriptor that stays open between frames. There can be thousands, so they share a budget that leaves the rest of
/// the process the descriptors that it needs.
class KeptFd {
 public:
  /// Raises the soft limit on descriptors as far as is allowed, and sets the budget from it.
  static void set_budget();

  KeptFd() = default;
  /// Closes `fd` and is empty if the budget is spent.
  explicit KeptFd(Fd fd) noexcept;
  KeptFd(KeptFd&&) noexcept = default;
  KeptFd& operator=(KeptFd&&) noexcept = default;
  ~KeptFd();

  [[nodiscard]] int get() const noexcept { return fd_.get(); }
  explicit operator bool() const noexcept { return static_cast<bool>(fd_); }

 private:
  Fd fd_;
};

}  // namespace rdmascope::pmd::sysfs
