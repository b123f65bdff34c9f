#include "engine/ring/status.h"

#include <algorithm>
#include <array>

#include "engine/ring/layout.h"

namespace rdmascope::ring {

std::string_view to_string(WriterState state) {
  constexpr std::array<std::string_view, 4> kNames{"live", "stalled", "stopped", "killed"};
  return kNames.at(static_cast<std::size_t>(state));
}

Nanos patience_for(const Schema& schema) {
  // Never so short that a busy host's scheduler alone makes a stall.
  return std::max(4 * (schema.period_ns + schema.read_cost_ns), kSecond / 2);
}

WriterStatus running_status(const layout::Header& header, Nanos patience) noexcept {
  const auto load = [](const layout::Word& word) { return word.load(std::memory_order_relaxed); };
  const auto heartbeat = static_cast<Nanos>(load(header.heartbeat_ns));
  const Nanos now = monotonic_now();
  const Nanos age = now - std::clamp<Nanos>(heartbeat, 0, now);
  return {.state = age > patience ? WriterState::stalled : WriterState::live,
          .cpu = static_cast<std::int32_t>(load(header.cpu)),
          .missed_deadlines = load(header.missed_deadlines),
          .age_ns = age,
          .clock_ahead_ns = static_cast<Nanos>(load(header.clock_ahead_ns))};
}

}  // namespace rdmascope::ring
