#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace rdmascope::pmd::bar {

/// What was last known of each register of one function. A long reset outlasts the driver that saw it begin, and
/// without this the next driver's fallen counts would pass for wraps.
class ResetMemory {
  friend class ResetWatch;

  struct Cell {
    std::atomic<std::uint64_t> reading{0};  ///< A recent one.
    std::atomic<std::uint32_t> resets{0};   ///< The device's count of them at that time.
    std::atomic<bool> ever_read{false};
    std::atomic<bool> reset_since{false};
    std::atomic<bool> outage_since{false};
  };

  std::mutex mutex_;
  std::map<std::uint32_t, Cell> cells_;  ///< By offset.
};

/// Decides for one driver whether its counters have restarted. Spans have one element for each register that it
/// watches.
class ResetWatch {
 public:
  explicit ResetWatch(std::shared_ptr<ResetMemory> memory) : memory_(std::move(memory)) {}
  void watch(std::uint32_t offset);

  void note_reset() noexcept;
  /// The device did not answer. It may come back with its counts, as from a function-level reset, or without them and
  /// with no reset counted, as from a loss of power.
  void note_outage() noexcept;
  /// Keeps a whole frame to compare with after an outage. Doing so now and then is enough.
  void remember(std::span<const std::uint64_t> raw) noexcept;

  /// Whether the counters restarted between the last good frame and this one. `resets` is the device's count.
  [[nodiscard]] bool restarted(std::uint32_t resets, std::span<const std::uint64_t> raw,
                               std::span<const std::uint8_t> errors) noexcept;

 private:
  std::shared_ptr<ResetMemory> memory_;
  std::vector<ResetMemory::Cell*> cells_;
  /// Its own note of the count, since a driver that is being tried out beside it may get to the cells first.
  std::optional<std::uint32_t> resets_;
};

}  // namespace rdmascope::pmd::bar
