#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/analysis/signals.h"
#include "engine/base/nanos.h"
#include "engine/model/device.h"

namespace rdmascope::analysis {

enum class Trust : std::uint8_t {
  exact,  ///< Its rate may be shown as a peak.
  mean,   ///< The amount is right, but not when it came: frames were lost or late. Count it, and take no peak from it.
  /// The rate is unknown: a reset, or a saturated or impossible value. The amount is 0, unless a stale counter caught
  /// up; then it belongs in a total, but came earlier.
  none,
};

/// How much one signal grew between two readings. A stretch in which it stood still may come as one long interval.
struct Interval {
  Nanos start_ns = 0;
  Nanos end_ns = 0;   ///< Always after the start.
  double amount = 0;  ///< In the signal's unit: bytes, packets, seconds.
  Trust trust = Trust::exact;

  [[nodiscard]] Nanos length() const noexcept { return end_ns - start_ns; }
  /// A second.
  [[nodiscard]] double rate() const noexcept { return amount * 1e9 / static_cast<double>(length()); }
};

/// An amount of time paused as a length. A file can claim more than Nanos hold.
[[nodiscard]] inline Nanos to_nanos(double seconds) { return std::llround(std::min(seconds, 9e9) * 1e9); }

/// Where a port's signal comes from.
struct SignalSource {
  bool present = false;
  bool live = false;        ///< Its stream has not ended.
  std::string role;         ///< The signal's own, or a stand-in.
  Nanos resolution_ns = 0;  ///< The usual length of an interval: the period, or the refresh period if that is longer.
  bool stale = false;       ///< It was found to refresh more slowly than it is read, without saying so.
  Nanos until_ns = 0;       ///< The end of its last interval.
  std::optional<Nanos> held_ns;  ///< The time of a lone jump that is held back, to see whether it was a slow refresh.
};

/// What was passed over, in frames.
struct Faults {
  std::uint64_t lost = 0;
  std::uint64_t late = 0;
  std::uint64_t repeated = 0;  ///< Already seen, as in files that overlap.
  std::uint64_t resets = 0;
  std::uint64_t missing = 0;
  std::uint64_t saturated = 0;
  std::uint64_t uncertain = 0;
  std::uint64_t clock_steps = 0;
};

/// Numbered from 0 in order of appearance. A port keeps its number when its streams end and begin again.
using PortId = std::uint32_t;

/// One port of one host, with all its streams joined.
struct PortInfo {
  PortId id = 0;
  std::string host;
  std::string device;
  std::optional<std::uint32_t> port;
  std::string name;  ///< Schema::port_name().
  LinkLayer link_layer = LinkLayer::unknown;
  std::uint64_t rate_bps = 0;  ///< 0 if unknown.
  bool simulated = false;
  bool live = false;  ///< Some stream of it has not ended.
  Nanos first_ns = 0;
  Nanos last_ns = 0;  ///< Of its latest frame.
  std::uint64_t frames = 0;
  PerSignal<SignalSource> signals;
  Faults faults;

  [[nodiscard]] bool has(Signal signal) const noexcept { return signals[signal].present; }
};

/// Takes what a Meter makes of frames. A PortInfo stays at its address for as long as its Meter lives.
class IntervalSink {
 public:
  virtual ~IntervalSink() = default;
  /// One signal's intervals come in order and never overlap. Different signals are interleaved only roughly.
  virtual void intervals(const PortInfo& port, Signal signal, std::span<const Interval> intervals) = 0;
  /// Every signal of a block of frames has been passed on.
  virtual void block_done(const PortInfo& /*port*/) {}
  /// The clock was set back, or forward by over a year: the intervals that follow may be earlier than those before.
  virtual void clock_stepped(const PortInfo& /*port*/) {}
};

}  // namespace rdmascope::analysis
