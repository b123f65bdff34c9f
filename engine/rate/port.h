#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/model/device.h"
#include "engine/rate/interval.h"
#include "engine/rate/readings.h"
#include "engine/rate/signals.h"

namespace rdmascope::rate {

/// Where a port's signal comes from.
struct SignalSource {
  bool present = false;
  bool live = false;        ///< Its stream has not ended.
  std::string role;         ///< The signal's own, or a stand-in.
  std::string owner;        ///< The port whose counter it is, if that is another one: a VF's PF.
  std::size_t members = 0;  ///< How many members of a bond it joins.
  Nanos resolution_ns = 0;  ///< The usual length of an interval: the period, or the refresh period if that is longer.
  bool stale = false;       ///< Its refresh period is an estimate, and longer than the period.
  Nanos until_ns = kBeforeTime;  ///< The end of its last interval.
};

/// What was wrong with the samples, in frames.
struct Faults {
  std::uint64_t lost = 0;
  std::uint64_t late = 0;
  std::uint64_t missed = 0;    ///< Deadlines that the poller skipped.
  std::uint64_t repeated = 0;  ///< Already seen, as in files that overlap.
  std::uint64_t resets = 0;
  std::uint64_t missing = 0;
  std::uint64_t saturated = 0;
  std::uint64_t uncertain = 0;
  std::uint64_t clock_steps = 0;
};

enum class LinkState : std::uint8_t { unknown, down, init, armed, active };

/// Numbered from 0 in order of appearance. A port keeps its number when its streams end and begin again.
using PortId = std::uint32_t;

/// One port of one host, with all the streams that speak for it.
struct PortInfo {
  PortId id = 0;
  std::string host;
  std::string device;
  std::optional<std::uint32_t> port;
  std::string name;  ///< Schema::port_name().
  std::string link;  ///< Schema::link.
  LinkLayer link_layer = LinkLayer::unknown;
  std::uint64_t rate_bps = 0;  ///< 0 if unknown.
  LinkState state = LinkState::unknown;
  bool was_active = false;
  bool link_active = false;  ///< It, or another port of its link, is active.
  bool simulated = false;
  bool live = false;  ///< Some stream of it has not ended.
  Nanos first_ns = 0;
  Nanos last_ns = 0;        ///< Of its latest frame.
  Nanos stepped_ns = 0;     ///< How far its clock was stepped, in all; negative for backwards.
  Nanos unobserved_ns = 0;  ///< What late and lost frames of its fastest stream left out.
  std::uint64_t frames = 0;
  PerSignal<SignalSource> signals;
  Faults faults;
  Settings settings;  ///< The latest.
  Readings readings;

  [[nodiscard]] bool has(Signal signal) const noexcept { return signals[signal].present; }
  /// Whether the signal is this port's own, and not borrowed from another function of its link.
  [[nodiscard]] bool owns(Signal signal) const noexcept { return has(signal) && signals[signal].owner.empty(); }
  /// The time from its first frame to its last, without the clock's steps.
  [[nodiscard]] Nanos span_ns() const noexcept { return std::max<Nanos>(0, last_ns - first_ns - stepped_ns); }
};

/// From the kernel's "1: DOWN" in a schema's metadata.
[[nodiscard]] LinkState link_state_of(const Metadata& metadata);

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

}  // namespace rdmascope::rate
