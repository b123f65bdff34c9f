#include "engine/analysis/measure.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace rdmascope::analysis {
namespace {

/// Shares of the rate before an episode.
constexpr double kRecovered = 0.9;
constexpr double kIdle = 0.05;
constexpr Nanos kLongestRecovery = 100 * kMillisecond;
/// Marks come at a link's peaks if its load is then this many times that at which its average byte travelled.
constexpr double kPeak = 1.15;
/// A load is flat if its standard deviation is under this share of the line rate.
constexpr double kFlat = 0.05;
constexpr std::size_t kSamplesInTrend = 8;

/// The burst that gives a group its direction: congestion before errors, a port's own fault before its peer's.
const Burst& main_burst(const Group& group) {
  return *std::ranges::max_element(group.bursts, {}, [](const Burst& burst) {
    const Watch& watch = burst.watch;
    return std::tuple(!is_error(watch.symptom), watch.signal == Signal::out_of_buffer,
                      is_error(watch.symptom) ? burst.amount : -static_cast<double>(burst.start_ns));
  });
}

struct Recovery {
  std::optional<Nanos> at_ns;
  bool seen = true;
};

Recovery find_recovery(const Group& group, const PortHistory& port) {
  const Signal signal = bytes_of(main_burst(group).watch.direction);
  const Nanos resolution = port.resolution(signal);
  const double before = main_burst(group).before.busy();
  const Bucket during = port.series[signal].between(group.start_ns, group.end_ns);
  if (!during.known() || during.mean() >= kRecovered * before || much_coarser(resolution, group.length())) return {};
  const Nanos limit = group.end_ns + std::max(kLongestRecovery, 10 * resolution);
  for (const Bucket& bucket : port.series[signal].touching(group.end_ns, limit)) {
    if (bucket.mean() >= kRecovered * before) return {std::max(bucket.start_ns, group.end_ns)};
    // If it falls silent, the application has nothing more to send, and no recovery can be seen.
    if (bucket.mean() < kIdle * before && bucket.known_ns > port.parameters.merge_gap + 2 * resolution) return {};
  }
  return {.seen = port.info.signals[signal].until_ns >= limit};
}

/// Nothing if the busiest moment fell among late or lost frames: the highest of the other samples is not the peak.
std::optional<double> peak_of(std::span<const Bucket> buckets, Nanos resolution) {
  // The first jump of a stale counter seems to have come in one short sample.
  if (!buckets.empty() && !buckets[0].has_extremes() && buckets[0].known_ns < resolution / 2)
    buckets = buckets.subspan(1);
  const Bucket whole = sum_of(buckets);
  const bool hidden = whole.mean() > 1.01 * whole.peak ||
                      std::ranges::any_of(buckets, [&](const Bucket& one) { return one.mean() > 2 * whole.peak; });
  return whole.peak > 0 && !hidden ? std::optional<double>(whole.peak) : std::nullopt;
}

std::vector<Count> count_signals(const Group& group, const PortHistory& port) {
  std::vector<Count> counts;
  for (const SignalDef& def : kSignals) {
    if (def.topic == Topic::traffic || def.topic == Topic::corrected) continue;
    const Series& series = port.series[def.signal];
    const Nanos resolution = port.resolution(def.signal);
    const bool coarse = much_coarser(resolution, group.resolution_ns);
    const std::span<const Bucket> buckets = series.touching(group.start_ns, group.end_ns);
    // A long group starts in old history, whose buckets are wide. Its bursts have the exact count.
    const auto burst = std::ranges::find(group.bursts, def.signal, [](const Burst& one) { return one.watch.signal; });
    const bool whole = burst != group.bursts.end() && burst->covered_ns == group.length();
    const double total = whole ? burst->amount : sum_of(buckets).amount;
    if (total > 0) counts.push_back({def.signal, total, peak_of(buckets, resolution), resolution, coarse});
  }
  return counts;
}

void measure_throughput(Episode& episode, const Group& group, const PortHistory& port) {
  const Series& bytes = port.series[bytes_of(episode.direction)];
  const Nanos resolution = port.resolution(bytes_of(episode.direction));
  const Bucket& before = main_burst(group).before;
  const Bucket during = bytes.between(group.start_ns, group.end_ns);
  Throughput& throughput = episode.throughput;
  if (before.known()) throughput.before_bps = 8 * before.busy();
  if (during.known() && !much_coarser(resolution, group.length())) {
    throughput.during_bps = 8 * during.mean();
    if (during.has_extremes()) throughput.lowest_bps = 8.0 * during.low;
    if (before.busy() > 0) throughput.dip = std::max(0.0, 1 - during.mean() / before.busy());
  }
  const Recovery recovery = find_recovery(group, port);
  if (recovery.at_ns) throughput.recovery_ns = *recovery.at_ns - group.end_ns;

  // In a sample or two, slow traffic and idle time look alike.
  if (throughput.dip && group.length() > 2 * resolution && episode.unobserved_ns == 0) {
    double seconds = 0;
    for (const Bucket& bucket : bytes.touching(group.start_ns, recovery.at_ns.value_or(group.end_ns))) {
      if (bucket.busy() > kIdle * before.busy())
        seconds += bucket.amount / bucket.busy() - bucket.amount / before.busy();
    }
    episode.time_lost_ns = *throughput.dip > 1 - kRecovered ? rate::to_nanos(std::max(seconds, 0.0)) : 0;
  }
  const Count* paused =
      episode.find(episode.direction == Direction::rx ? Signal::pause_tx_duration : Signal::pause_rx_duration);
  if (paused != nullptr && !paused->coarse) {
    episode.time_lost_ns = std::clamp(rate::to_nanos(paused->total), episode.time_lost_ns.value_or(0),
                                      std::max(episode.time_lost_ns.value_or(0), group.length()));
  }
}

LinkLoad::State judge_load(const LinkLoad& load, const Burst& burst, const PortHistory& port) {
  using enum LinkLoad::State;
  const MarkedLoad& marked = burst.load;
  const double full_bps = port.parameters.full_load * load.line_bps;
  const double deviation = std::sqrt(std::max(0.0, marked.squares / marked.marks - load.bps * load.bps));
  const bool fine = load.resolution_ns <= port.parameters.fine_period;
  const bool long_enough = burst.samples >= kSamplesInTrend;
  const bool steady = marked.steady >= marked.marks / 2;
  const Bucket around = port.series[port.load_signal()].between(burst.start_ns - port.lookback(Direction::rx),
                                                                burst.end_ns + 2 * load.resolution_ns);
  const bool at_peaks = load.bps >= kPeak * 8 * around.busy();

  // A busy link also receives marks from further up. So its load must be all but full, or flat, or at its peaks.
  if (load.bps >= (load.line_bps + full_bps) / 2) return full;
  if (load.bps >= full_bps)
    return at_peaks || (deviation < kFlat * load.line_bps && (long_enough || fine)) ? full : unclear;
  // Short incasts make a steady mean in long samples too, but they add to the traffic that was there.
  const bool rose = !burst.before.known() || (!load.whole_link && 8 * burst.before.busy() < kRecovered * load.bps);
  // Senders that back off for a part of each sample leave a steady mean just under the line rate.
  const bool flat = deviation < kFlat * load.line_bps && long_enough;
  const bool clear =
      load.bps < 0.8 * full_bps || (flat && (fine || load.bps < full_bps - kNearThreshold * load.line_bps));
  const bool fell = 8 * burst.before.busy() >= kPeak * load.bps;
  if (steady && clear && (fine || fell || (long_enough && !rose))) return below;
  if (steady && long_enough) return unclear;
  if (at_peaks && (fine || burst.samples > 1)) return peaking;
  const bool starved = marked.idle >= marked.marks / 10 && load.resolution_ns <= 2 * port.parameters.merge_gap;
  return (starved && 2 * burst.samples >= kSamplesInTrend) ||
                 (fine && long_enough && marked.below >= 0.4 * marked.marks)
             ? below
             : unclear;
}

LinkLoad measure_load(const Group& group, const PortHistory& port) {
  // A NIC sends few CNPs however deep the queue is, so marks weigh the samples better.
  const Burst& burst = *std::ranges::max_element(group.bursts, {}, [&](const Burst& one) {
    return std::pair(one.watch.symptom == Symptom::marked, one.load.marks);
  });
  const Signal signal = port.load_signal();
  const Bucket during = port.series[signal].between(burst.start_ns, burst.end_ns);
  if (burst.watch.symptom != Symptom::marked || !during.known()) return {};
  const MarkedLoad& marked = burst.load;
  LinkLoad load{LinkLoad::State::unclear,        8 * during.mean(), port.line_bps(), burst.length(),
                signal == Signal::wire_rx_bytes, marked.idle};
  if (load.line_bps == 0) return load;
  if (marked.marks < burst.amount / 5) {  // They came in gaps, whose mean can only be too low.
    if (load.bps >= port.parameters.full_load * load.line_bps) load.state = LinkLoad::State::full;
    return load;
  }
  load.bps = marked.bps / marked.marks;
  load.resolution_ns = std::llround(marked.resolution / marked.marks);

  // Wire counters that are read seldom still tell how much of the link others take, if not when.
  const Bucket wire = sum_of(port.series[Signal::wire_rx_bytes].touching(burst.start_ns, burst.end_ns));
  const double others = 8 * (wire.mean() - port.series[Signal::rx_bytes].between(wire.start_ns, wire.end_ns).mean());
  if (!load.whole_link && others > (1 - port.parameters.full_load) * load.line_bps) {
    load.bps += others;
    load.whole_link = true;
    load.resolution_ns = port.resolution(Signal::wire_rx_bytes);
    if (load.bps >= port.parameters.full_load * load.line_bps) load.state = LinkLoad::State::full;
    return load;
  }
  load.state = judge_load(load, burst, port);
  return load;
}

}  // namespace

bool recovery_seen(const Group& group, const PortHistory& port) { return find_recovery(group, port).seen; }

Episode measure(const Group& group, const PortHistory& port) {
  Episode episode{.port_id = port.info.id,
                  .start_ns = group.start_ns,
                  .end_ns = group.end_ns,
                  .resolution_ns = group.resolution_ns,
                  .shorter_than_sample = true,
                  .weak = true,
                  .direction = main_burst(group).watch.direction};
  const Nanos sample = group.resolution_ns;
  for (const Burst& burst : group.bursts) {
    const Series& series = port.series[burst.watch.signal];
    episode.unobserved_ns = std::max(episode.unobserved_ns, burst.unobserved_ns);
    episode.shorter_than_sample &= burst.samples == 1 && burst.start_ns == group.start_ns;
    episode.start_unseen |= burst.start_ns == group.start_ns &&
                            !series.between(burst.start_ns - 3 * sample, burst.start_ns - sample / 2).known();
    episode.ongoing |=
        burst.end_ns == group.end_ns && !series.between(burst.end_ns + sample / 2, burst.end_ns + 3 * sample).known();
    episode.weak &= burst.samples > 2 && burst.amount < 2 * burst.threshold_rate * to_seconds(burst.covered_ns);
  }
  episode.counts = count_signals(group, port);
  episode.load = measure_load(group, port);
  measure_throughput(episode, group, port);
  return episode;
}

}  // namespace rdmascope::analysis
