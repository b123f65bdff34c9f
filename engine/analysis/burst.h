#pragma once

#include <vector>

#include "engine/analysis/series.h"
#include "engine/analysis/symptoms.h"

namespace rdmascope::analysis {

/// The link's load in the samples that had marks, each sample weighted by its marks.
struct MarkedLoad {
  double marks = 0;       ///< Those in samples whose load is known.
  double bps = 0;         ///< Times the marks.
  double squares = 0;     ///< Of the load, likewise.
  double steady = 0;      ///< Marks in samples whose neighbours had the same load.
  double below = 0;       ///< Marks that went on through samples none of which was full.
  double idle = 0;        ///< Marks on many of the packets of a link that was nearly idle.
  double resolution = 0;  ///< In nanoseconds, times the marks.

  void add(const MarkedLoad& other) noexcept {
    for (const auto sum : {&MarkedLoad::marks, &MarkedLoad::bps, &MarkedLoad::squares, &MarkedLoad::steady,
                           &MarkedLoad::below, &MarkedLoad::idle, &MarkedLoad::resolution}) {
      this->*sum += other.*sum;
    }
  }
};

/// A time in which one signal ran above its threshold.
struct Burst : Span {
  Watch watch;
  Nanos resolution_ns = 0;
  Nanos covered_ns = 0;  ///< Less than its length once several have been joined.
  Nanos unobserved_ns = 0;
  double threshold_rate = 0;  ///< The rate that it had to exceed.
  double amount = 0;
  std::size_t samples = 0;  ///< Those in which it grew.
  Bucket before;            ///< The traffic in its direction.
  MarkedLoad load;
};

/// Bursts that overlap. They become one episode.
struct Group : Span {
  std::vector<Burst> bursts;  ///< At most one for each signal.
  Nanos resolution_ns = 0;
};

/// One port's recent past.
struct PortHistory {
  const PortInfo& info;
  const Parameters& parameters;
  PerSignal<Series> series;
  double fastest_bps = 0;  ///< The most that it has carried for several samples.
  /// By Direction: the latest burst. What follows soon after is compared with the traffic before that one.
  std::array<Burst, 2> latest;

  [[nodiscard]] Nanos resolution(Signal signal) const noexcept { return info.signals[signal].resolution_ns; }
  /// The line rate or, where that is unknown, what it is at least.
  [[nodiscard]] double line_bps() const noexcept {
    return info.rate_bps != 0 ? static_cast<double>(info.rate_bps) : fastest_bps;
  }
  /// How far back the traffic before a burst is taken from.
  [[nodiscard]] Nanos lookback(Direction direction) const noexcept {
    return std::max(10 * kMillisecond, 8 * resolution(bytes_of(direction)));
  }
  [[nodiscard]] Bucket traffic_before(Direction direction, Nanos time) const {
    const Burst& last = latest[static_cast<std::size_t>(direction)];
    const bool recovering = last.samples > 0 && last.start_ns < time && time - last.end_ns < lookback(direction) &&
                            time - last.before.end_ns < 100 * lookback(direction);
    return recovering ? last.before : series[bytes_of(direction)].between(time - lookback(direction), time);
  }
  /// The bytes that show how full the link is: the wire's, unless they are read too seldom.
  [[nodiscard]] Signal load_signal() const noexcept {
    const bool wire =
        info.has(Signal::wire_rx_bytes) &&
        (!info.has(Signal::rx_bytes) || !much_coarser(resolution(Signal::wire_rx_bytes), resolution(Signal::rx_bytes)));
    return wire ? Signal::wire_rx_bytes : Signal::rx_bytes;
  }
};

}  // namespace rdmascope::analysis
