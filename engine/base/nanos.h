#pragma once

#include <cstdint>
#include <ctime>

namespace rdmascope {

/// A time or a length of time. Plain integers, since they go into rings and captures as they are.
using Nanos = std::int64_t;

inline constexpr Nanos kMicrosecond = 1'000;
inline constexpr Nanos kMillisecond = 1'000'000;
inline constexpr Nanos kSecond = 1'000'000'000;

[[nodiscard]] inline Nanos read_clock(clockid_t clock) noexcept {
  timespec now{};
  ::clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

[[nodiscard]] inline Nanos monotonic_now() noexcept { return read_clock(CLOCK_MONOTONIC); }
[[nodiscard]] inline Nanos unix_now() noexcept { return read_clock(CLOCK_REALTIME); }

[[nodiscard]] constexpr timespec to_timespec(Nanos time) noexcept {
  return {.tv_sec = time / kSecond, .tv_nsec = time % kSecond};
}

[[nodiscard]] constexpr double to_seconds(Nanos time) noexcept { return static_cast<double>(time) / kSecond; }

/// Returns early, and false, when a signal arrives.
inline bool sleep_for(Nanos length) noexcept {
  const timespec request = to_timespec(length);
  return ::nanosleep(&request, nullptr) == 0;
}

}  // namespace rdmascope
