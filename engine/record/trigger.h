#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/model/frame.h"
#include "engine/model/roles.h"
#include "engine/model/schema.h"

namespace rdmascope::record {

/// NAME OP VALUE [for DURATION] [on DEVICE], as in "cnp_sent > 50k/s for 200us". See doc/recording.md.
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
};

/// Throws a UsageError that says what was expected.
[[nodiscard]] Trigger parse_trigger(std::string_view text);

/// Throws a UsageError, which lists the roles and counters that exist, unless some stream can fire `trigger`.
void check_trigger(const Trigger& trigger, std::span<const Schema> streams);

/// One trigger on one stream.
///
/// A rate holds for a duration if it is past the threshold on average, with no lull longer than a quarter of that
/// duration. So one spike is not enough, and the empty samples between sparse counts do no harm.
class Watch {
 public:
  /// Nothing if the trigger is not about this stream, or cannot be measured on it.
  [[nodiscard]] static std::optional<Watch> on(const Trigger& trigger, const Schema& stream);

  /// Takes the stream's next frame, and says whether the condition has now held for long enough. It then starts anew.
  [[nodiscard]] bool fires(const FrameBlock& block, std::size_t frame) noexcept;

 private:
  Watch(const Trigger& trigger, const Schema& stream, RoleSum sum, double threshold);

  /// By how much, in the hardware's unit, the rate was past the threshold since the anchor. Nothing if it is too early
  /// to tell.
  [[nodiscard]] std::optional<double> margin_since_anchor(Wide total, const FrameHeader& header) noexcept;

  RoleSum sum_;
  double threshold_;  ///< In the hardware's unit; for a rate, that of a second.
  double sign_;
  bool inclusive_;
  Nanos duration_;
  Nanos period_;
  Nanos refresh_ = 0;

  struct Anchor {
    Wide total;
    Nanos time;
  };
  std::optional<Anchor> anchor_;  ///< The last reading that was used.
  Nanos last_read_ns_ = 0;
  std::optional<Nanos> holding_since_;
  double credit_ = 0;  ///< How far the stretch is ahead of the threshold, which pays for lulls.
};

}  // namespace rdmascope::record
