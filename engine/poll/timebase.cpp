#include "engine/poll/timebase.h"

#include <cmath>

namespace rdmascope::poll {
namespace {

constexpr Nanos kStep = 20 * kMillisecond;       // A larger error is no drift: one clock has jumped.
constexpr Nanos kUnixJitter = 5 * kMicrosecond;  // Of reading one clock after the other.
constexpr double kLargestRateChange = 0.12;      // The kernel lets a time daemon change its rate by a tenth.
constexpr double kLargestCorrection = 0.001;

double rate_between(const Observation& from, const Observation& to) {
  return static_cast<double>(to.monotonic - from.monotonic) /
         static_cast<double>(static_cast<std::int64_t>(to.ticks - from.ticks));
}

std::int64_t fixed_point(double ns_per_tick) { return std::llround(std::ldexp(ns_per_tick, Timebase::kFractionBits)); }

}  // namespace

Discipline::Discipline(const Observation& first, const Observation& second)
    : last_(second),
      ns_per_tick_(rate_between(first, second)),
      timebase_{.ticks = second.ticks,
                .steady = second.monotonic,
                .ns_per_tick = fixed_point(ns_per_tick_),
                .to_unix = second.unix_time - second.monotonic} {}

const Timebase& Discipline::update(const Observation& now) {
  const Nanos interval = now.monotonic - last_.monotonic;
  if (interval < kMillisecond) return timebase_;
  const double measured = rate_between(last_, now);
  if (std::abs(measured / ns_per_tick_ - 1) < kLargestRateChange) ns_per_tick_ = measured;
  last_ = now;

  Timebase next = timebase_;
  next.ticks = now.ticks;
  next.steady = timebase_.steady_at(now.ticks);
  next.to_unix -= timebase_.slewed_at(next.steady);
  Nanos behind = now.monotonic - (next.steady + next.to_monotonic);
  if (std::abs(behind) > kStep) {
    (behind > 0 ? next.steady : next.to_monotonic) += behind;
    behind = 0;
  }
  // Half of the error each interval: it settles even if the next update is late.
  const double correction = static_cast<double>(behind) / static_cast<double>(2 * interval);
  next.ns_per_tick = fixed_point(ns_per_tick_ * (1 + std::clamp(correction, -kLargestCorrection, kLargestCorrection)));

  // NTP slews both of the kernel's clocks alike, so their difference changes only when the time is set.
  const Nanos to_unix = now.unix_time - now.monotonic + next.to_monotonic;
  if (to_unix > next.to_unix + kUnixJitter) next.to_unix = to_unix;
  next.ahead = next.to_unix > to_unix + kUnixJitter ? next.to_unix - to_unix : 0;
  return timebase_ = next;
}

}  // namespace rdmascope::poll
