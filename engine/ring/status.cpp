#include "engine/ring/status.h"

#include <algorithm>
#include <array>

#include "engine/ring/layout.h"

namespace rdmascope::ring {

std::string_view to_string(WriterState state) {
  constexpr std::array<std::string_view, 4> kNames{"live", "stalled", "stopped", "killed"};
  return kNames.at(static_cast<std::size_t>(state));
}

namespace {

std::uint64_t load(const layout::Word& word) { return word.load(std::memory_order_relaxed); }

}  // namespace

Pace pace_in(const layout::Header& header, Pace otherwise) noexcept {
  constexpr std::uint64_t kLongest = std::uint64_t{1} << 56;  // As in a schema.
  const std::uint64_t period = load(header.period_ns);
  const std::uint64_t cost = load(header.read_cost_ns);
  if (period == 0 || period >= kLongest || cost >= kLongest) return otherwise;
  return {static_cast<Nanos>(period), static_cast<Nanos>(cost), static_cast<PeriodLimit>(load(header.period_limit))};
}

WriterStatus running_status(const layout::Header& header, Pace otherwise) noexcept {
  const Pace pace = pace_in(header, otherwise);
  // Never so short that a busy host's scheduler alone makes a stall.
  const Nanos longest_silence = std::max(4 * (pace.period_ns + pace.read_cost_ns), kSecond / 2);
  const auto heartbeat = static_cast<Nanos>(load(header.heartbeat_ns));
  const Nanos now = monotonic_now();
  const Nanos age = now - std::clamp<Nanos>(heartbeat, 0, now);
  return {.state = age > longest_silence ? WriterState::stalled : WriterState::live,
          .cpu = static_cast<std::int32_t>(load(header.cpu)),
          .missed_deadlines = load(header.missed_deadlines),
          .age_ns = age,
          .clock_ahead_ns = static_cast<Nanos>(load(header.clock_ahead_ns)),
          .pace = pace};
}

}  // namespace rdmascope::ring
