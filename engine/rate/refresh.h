#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/model/counter.h"
#include "engine/rate/interval.h"

namespace rdmascope::rate {

/// No refresh period is estimated beyond this. Drivers' timers run every second or two.
inline constexpr Nanos kLongestRefresh = 2200 * kMillisecond;

/// What a stream's byte counters showed in one sample. It helps to judge a jump of a counter of unknown freshness.
enum class Hint : std::uint8_t {
  nothing,
  traffic_changed,  ///< Fresh traffic changed its rate, so something did happen in this sample.
  caught_up,        ///< Traffic stood still and then jumped, so the stream's values were old.
};

/// A counter that is read more often than it is refreshed stands still and then jumps. This spreads each jump over the
/// time in which it was counted. Where the source does not declare its freshness, the refresh period is estimated.
class RefreshFilter {
 public:
  struct Options {
    Freshness freshness = Freshness::unknown;
    Nanos refresh_ns = 0;      ///< For Freshness::every.
    bool bytes = false;        ///< It counts traffic, and not events.
    bool may_hold = true;      ///< A lone jump may be held back until it is known whether it was a refresh.
    double smallest_jump = 0;  ///< Smaller ones say nothing about freshness.
  };

  explicit RefreshFilter(const Options& options) : options_(options) {}

  /// The stream's period, and the refresh period that its byte counters were found to have, or 0.
  void set_periods(Nanos period_ns, Nanos stream_refresh_ns) noexcept;
  /// Starts at a new baseline.
  void begin(Nanos time) noexcept;
  /// An interval in which the counter grew, or whose rate is unknown. It stood still since the one before.
  void add(const Interval& interval, Hint hint);
  /// Appends what is settled, given that the counter was read up to `time`. With `all`, nothing is held back.
  void take(Nanos time, bool all, std::vector<Interval>& out);

  [[nodiscard]] bool known_fresh() const noexcept { return options_.freshness == Freshness::fresh; }
  /// 0 if there is none.
  [[nodiscard]] Nanos estimate_ns() const noexcept { return estimate_ns_; }

 private:
  struct Jump {
    Interval interval;
    Hint hint;
  };

  [[nodiscard]] Nanos refresh_ns() const noexcept;
  void stand_still_until(Nanos time);
  void emit(const Interval& interval);
  void spread(const Interval& jump);
  void observe(const Jump& jump);
  void weigh_jumps(Nanos now);
  void adopt(Nanos refresh_ns);
  void release(std::size_t jumps);

  Options options_;
  Nanos period_ns_ = 0;
  Nanos stream_refresh_ns_ = 0;
  Nanos estimate_ns_ = 0;
  Nanos emitted_until_ = 0;
  std::optional<Nanos> last_change_ns_;
  bool idle_ = false;        ///< It has stood still for longer than a refresh explains.
  std::vector<Jump> jumps_;  ///< The latest lone jumps. Those after `emitted_until_` are held back.
  std::vector<Interval> ready_;
};

}  // namespace rdmascope::rate
