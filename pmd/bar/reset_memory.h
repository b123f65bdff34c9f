#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

namespace rdmascope::pmd::bar {

/// For each register of one function, the device's reset count when it was last read. A long reset outlasts the driver
/// that saw it begin, and without this the next driver would take the fallen counts for wraps.
class ResetMemory {
 public:
  struct Cell {
    static constexpr std::uint32_t kNeverRead = UINT32_MAX;
    static constexpr std::uint32_t kResetSince = UINT32_MAX - 1;
    std::atomic<std::uint32_t> resets{kNeverRead};
  };

  /// It stays where it is.
  [[nodiscard]] Cell& cell(std::uint32_t offset) {
    const std::scoped_lock lock(mutex_);
    return cells_[offset];
  }

 private:
  std::mutex mutex_;
  std::map<std::uint32_t, Cell> cells_;
};

}  // namespace rdmascope::pmd::bar
