#pragma once

#include <rte_cycles.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "engine/poll/timebase.h"

namespace rdmascope::poll {

/// The engine's time: the CPU's cycle counter, calibrated against the kernel's clock for as long as it runs.
class Clock {
 public:
  /// Takes a few milliseconds.
  Clock();

  /// Call it a few times a second, from one thread.
  const Timebase& calibrate();

 private:
  friend class LocalClock;
  static constexpr std::size_t kWords = sizeof(Timebase) / sizeof(std::uint64_t);

  void publish() noexcept;

  bool counts_cycles_;  ///< False if the TSC is not invariant. The ticks are then CLOCK_MONOTONIC's nanoseconds.
  Discipline discipline_;
  /// Two copies, so that a reader never waits for a calibration that was preempted half-way.
  alignas(64) std::atomic<std::uint64_t> version_{0};
  std::array<std::array<std::atomic<std::uint64_t>, kWords>, 2> copies_{};
};

/// One thread's view of a Clock.
class LocalClock {
 public:
  explicit LocalClock(const Clock& clock) noexcept : clock_(&clock), counts_cycles_(clock.counts_cycles_) { reload(); }
  /// A clock that stands still at `time`, for tests. It must not be refreshed.
  explicit LocalClock(Nanos time) noexcept
      : clock_(nullptr), counts_cycles_(true), timebase_{.steady = time, .ns_per_tick = 0} {}

  /// Takes up the latest calibration. One load, as a rule.
  void refresh() noexcept {
    if (clock_->version_.load(std::memory_order_relaxed) != version_) [[unlikely]] {
      reload();
    }
  }

  /// Steady time.
  [[nodiscard]] Nanos now() const noexcept {
    return timebase_.steady_at(counts_cycles_ ? rte_rdtsc() : static_cast<std::uint64_t>(monotonic_now()));
  }

  /// Likewise, but not before the loads that precede it have finished, which for a BAR is most of the read.
  [[nodiscard]] Nanos now_after_loads() const noexcept {
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#elif defined(__aarch64__)
    asm volatile("dsb ld; isb" ::: "memory");
#endif
    return now();
  }

  [[nodiscard]] const Timebase& timebase() const noexcept { return timebase_; }

 private:
  void reload() noexcept;

  const Clock* clock_;
  bool counts_cycles_;
  std::uint64_t version_ = 0;
  Timebase timebase_;
};

}  // namespace rdmascope::poll
