#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/burst.h"

namespace rdmascope::analysis {

/// Finds the bursts of one signal. A burst starts where the count pulls ahead of the threshold's rate, as in a CUSUM
/// test, and it is believed once it is too far ahead for chance.
class BurstFinder {
 public:
  BurstFinder(const Watch& watch, PortHistory& port) : watch_(watch), port_(port) {}

  void add(std::span<const Interval> intervals) { queue_.insert(queue_.end(), intervals.begin(), intervals.end()); }
  /// Goes through what was added, as far as `time`, and appends the bursts that have ended.
  void advance(Nanos time, std::vector<Burst>& ended);
  /// Likewise to the end of the data.
  void finish(std::vector<Burst>& ended);

  /// The burst that is under way.
  [[nodiscard]] const Burst* open() const noexcept { return state_ == State::open ? &burst_ : nullptr; }
  /// No burst that is still to come starts before this.
  [[nodiscard]] Nanos settled_ns() const noexcept;
  /// Whether the open burst has had an event lately, and is not just waiting for its end to be certain.
  [[nodiscard]] bool active() const noexcept { return until_ns_ - burst_.end_ns <= hold_ns(); }

 private:
  enum class State : std::uint8_t { quiet, rising, open };

  /// How long a pause in the signal never ends the open burst.
  [[nodiscard]] Nanos hold_ns() const noexcept;
  void step(const Interval& sample, std::vector<Burst>& ended);
  void rise(const Interval& sample);
  void follow(const Interval& sample, std::vector<Burst>& ended);
  void watch_for_spike(const Interval& sample, std::vector<Burst>& ended);
  void learn_strays(const Span& span, double amount);
  void set_threshold();
  void start(Burst& burst, Nanos time) const;
  void extend(Burst& burst, const Interval& sample) const;
  void close(std::vector<Burst>& ended);
  [[nodiscard]] bool still_disturbed(const Span& pause) const;
  [[nodiscard]] MarkedLoad load_in(const Interval& sample) const;
  [[nodiscard]] double expected(double rate, const Interval& sample) const noexcept;
  [[nodiscard]] double edge_rate() const noexcept;

  Watch watch_;
  PortHistory& port_;
  Threshold threshold_;
  Nanos resolution_ns_ = 0;
  std::vector<Interval> queue_;
  Nanos until_ns_ = rate::kBeforeTime;

  State state_ = State::quiet;
  Burst burst_;
  double lead_ = 0;             ///< How far the count is ahead of the threshold; when open, behind its best.
  std::vector<Interval> tail_;  ///< What came after the open burst's end, and may yet join it.
  double tail_amount_ = 0;

  double strays_ = 0;  ///< What it counted lately outside bursts, and in how much time with traffic.
  double stray_seconds_ = 0;
  Burst spike_;
  double previous_amount_ = 0;
};

}  // namespace rdmascope::analysis
