#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/model/roles.h"
#include "engine/model/topology.h"

namespace rdmascope::record {

/// NAME OP VALUE [for DURATION] [on DEVICE], as in "cnp_sent > 50k/s for 200us" or "tx_bytes stops for 10s". See
/// doc/slow-job.md.
struct Trigger {
  /// What `threshold` is.
  enum class Measure : std::uint8_t { level, rate, byte_rate, percent };

  std::string text;
  std::string name;  ///< A role or a counter.
  bool above = true;
  bool inclusive = false;
  double threshold = 0;
  Measure measure = Measure::level;
  Nanos duration = 0;
  std::string device = "*";
  bool edge = false;  ///< It fires once when the condition begins to hold, and not if it has always held.
};

/// Throws a UsageError that says what was expected.
[[nodiscard]] Trigger parse_trigger(std::string_view text);

/// Throws a UsageError, which lists the roles and counters that exist, unless some stream can fire `trigger`.
void check_trigger(const Trigger& trigger, std::span<const Schema> streams);

/// What a trigger means on one stream.
struct Subject {
  RoleSum sum;
  double threshold = 0;  ///< In the scaled unit; for a rate, that of a second.
};
/// Nothing if the stream speaks for no port that the trigger names, or the trigger cannot be measured on it.
[[nodiscard]] std::optional<Subject> subject_of(const Trigger& trigger, const Schema& stream, const Topology& topology);

}  // namespace rdmascope::record
