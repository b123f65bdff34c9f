#include "apps/serve/activity.h"

namespace rdmascope::serve {

using namespace analysis;

void SlidingPeak::add(double value, Nanos now, Nanos window) noexcept {
  const Nanos step = (window + kSteps - 1) / kSteps;
  const Nanos expiry = (now / step + 1 + kSteps) * step;
  Slot& slot = slots_[now / step % slots_.size()];
  slot = {expiry, slot.expiry == expiry ? std::max(slot.peak, value) : value};
}

std::optional<double> SlidingPeak::peak(Nanos now) const noexcept {
  std::optional<double> highest;
  for (const Slot& slot : slots_) {
    if (now < slot.expiry) highest = std::max(highest.value_or(0), slot.peak);
  }
  return highest;
}

Activity::Port& Activity::port_at(PortId id) {
  if (id >= ports_.size()) ports_.resize(id + 1);
  return ports_[id];
}

void Activity::intervals(const PortInfo& port, Signal signal, std::span<const Interval> intervals) {
  Port& own = port_at(port.id);
  double peak = -1;
  for (const Interval& interval : intervals) {
    if (interval.trust == Trust::exact) peak = std::max(peak, interval.rate());
  }
  // It ages from its arrival, which a stepped clock does not move. But a dead engine's frames can arrive days late.
  if (peak >= 0 && unix_now() - intervals.back().end_ns < peak_window_)
    own.peaks[signal].add(peak, monotonic_now(), peak_window_);

  if ((signal != Signal::rx_bytes && signal != Signal::tx_bytes) || port.rate_bps == 0) return;
  const auto way = static_cast<std::size_t>(signal == Signal::rx_bytes ? Direction::rx : Direction::tx);
  TrafficShape& shape = own.traffic[way] ? *own.traffic[way] : own.traffic[way].emplace();
  const double line_bytes = static_cast<double>(port.rate_bps) / 8;
  for (const Interval& interval : intervals) {
    // Late and lost frames count at their mean. Leaving them out would favour idle time, which is always known.
    if (interval.trust != Trust::none) {
      shape.utilisation.add(interval.rate() / line_bytes, to_seconds(interval.length()));
    }
    own.splitters[way].add(interval, port.rate_bps, [&shape](bool burst, Nanos length) {
      if (burst) shape.bursts.add(to_seconds(length), 1);
    });
  }
}

void Activity::count(const Episode& episode) {
  CauseTally& tally = port_at(episode.port_id).causes[static_cast<std::size_t>(episode.cause)];
  ++tally.episodes;
  tally.length_ns += episode.observed_ns();
  tally.time_lost_ns += episode.time_lost_ns.value_or(0);
}

ActivitySnapshot Activity::snapshot(const PortInfo& port) const {
  if (port.id >= ports_.size()) return {};
  const Port& own = ports_[port.id];
  ActivitySnapshot copy{.traffic = own.traffic, .causes = own.causes};
  const Nanos now = monotonic_now();
  for (const SignalDef& def : kSignals) {
    copy.peaks[def.signal] = own.peaks[def.signal].peak(now);
    copy.resolutions[def.signal] = port.signals[def.signal].resolution_ns;
  }
  return copy;
}

}  // namespace rdmascope::serve
