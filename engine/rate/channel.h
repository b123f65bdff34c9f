#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/model/roles.h"
#include "engine/model/schema.h"
#include "engine/rate/refresh.h"
#include "engine/rate/sample_clock.h"

namespace rdmascope::rate {

/// Turns the totals of one counter, or of one role's counters, into intervals.
class Channel {
 public:
  /// Whether an interval may wait for later frames that could cast doubt on it. A trigger cannot wait.
  enum class Latency : bool { none, allowed };

  /// Frames, and what is known about them. A byte counter writes its hints, and the stream's others read them.
  struct Input {
    const FrameBlock& block;
    std::span<const Timing> timings;
    std::span<Hint> hints;
    Nanos period_ns = 0;
    Nanos stream_refresh_ns = 0;  ///< The estimate for the stream's byte counters, or 0.
  };

  Channel(RoleSum sum, const Schema& stream, Latency latency);

  void read(const Input& input);
  /// Replaces `out` with the intervals that are settled. With `all`, nothing is held back.
  void take(std::vector<Interval>& out, bool all);

  /// The next reading is a new baseline. Call take() with `all` first.
  void restart() noexcept { based_ = false; }
  /// The frames that follow come from another file, in which this one is the same sample as the last.
  void rebase(const std::uint64_t* values) noexcept { reading_ = total(values); }
  void set_line_rate(std::uint64_t rate_bps);

  [[nodiscard]] const RoleSum& sum() const noexcept { return sum_; }
  [[nodiscard]] bool counts_bytes() const noexcept { return sum_.unit == Unit::bytes; }
  [[nodiscard]] Nanos estimated_refresh_ns() const noexcept { return filter_.estimate_ns(); }
  [[nodiscard]] Nanos resolution_ns(Nanos period_ns) const noexcept {
    return std::max({period_ns, declared_refresh_ns_, estimated_refresh_ns()});
  }

 private:
  [[nodiscard]] std::uint64_t total(const std::uint64_t* values) const noexcept {
    std::uint64_t sum = 0;
    for (const std::uint32_t counter : sum_.counters) sum += values[counter];
    return sum;
  }
  [[nodiscard]] Hint judge_traffic(const Interval& interval) noexcept;
  void read_frame(const Input& input, std::size_t frame);
  void pass_on(const Interval& interval, Hint hint, Timing timing, bool timed);
  void flush();
  void check_limits(std::span<Interval> intervals) noexcept;

  RoleSum sum_;
  double scale_;
  Nanos declared_refresh_ns_;
  Latency latency_;
  Freshness declared_;
  RefreshFilter filter_;
  double line_per_ns_ = 0;  ///< For bytes; 0 if unknown.
  double most_per_ns_ = 0;
  Nanos period_ns_ = 0;

  bool based_ = false;
  std::uint64_t reading_ = 0;
  Nanos read_ns_ = 0;  ///< When `reading_` was read.
  Flags skipped_flags_ = 0;
  Nanos reset_ns_ = kBeforeTime;
  unsigned samples_over_line_ = 0;

  Nanos grew_ns_ = 0;  ///< The end of the last interval in which the counter grew.
  double last_rate_ = 0;
  double rate_before_last_ = 0;

  /// Where reads are not timed, the latest interval waits here: a late frame casts doubt on both its neighbours.
  std::optional<Interval> pending_;
  Hint pending_hint_ = Hint::nothing;
  bool merge_next_ = false;
};

}  // namespace rdmascope::rate
