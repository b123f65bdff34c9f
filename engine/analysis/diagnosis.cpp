#include "engine/analysis/diagnosis.h"

#include <algorithm>

#include "engine/analysis/wording.h"

namespace rdmascope::analysis {
namespace {

/// A symptom that covers less of an episode than this is a side effect.
constexpr double kLeastCoverage = 0.3;
/// On loss, a NIC may send a CNP of its own accord. More than this many for each error have another reason.
constexpr double kCnpsForEachError = 3;
constexpr Nanos kShortestWaitForRecovery = 100 * kMillisecond;
constexpr Nanos kLongestWaitForRecovery = 10 * kSecond;

constexpr std::size_t index_of(Symptom symptom) { return static_cast<std::size_t>(symptom); }

struct Case {
  const Group& group;
  const PortView& port;
  Episode episode;
  Reasons reasons;
  std::array<double, kSymptomCount> coverage{};

  [[nodiscard]] bool shows(Symptom symptom) const { return coverage[index_of(symptom)] >= kLeastCoverage; }
  [[nodiscard]] bool measured(Signal signal) const {
    return port.series[signal].between(group.start_ns, group.end_ns).known();
  }
  [[nodiscard]] double total(Signal signal) const {
    const Count* count = episode.find(signal);
    return count == nullptr ? 0 : count->total;
  }
  [[nodiscard]] double line_bps() const { return static_cast<double>(port.info.rate_bps); }

  void conclude(Symptom symptom, Cause cause, std::vector<std::string> missing = {}) {
    reasons.symptom = symptom;
    episode.cause = cause;
    episode.missing = std::move(missing);
  }
};

Direction direction_of(const Group& group) {
  if (group.direction) return *group.direction;
  // A port that refuses messages is the cause of the errors, not their victim.
  const auto weight = [](const Spell& spell) {
    return std::pair(spell.watch.symptom == Symptom::not_ready, spell.amount);
  };
  return std::ranges::max(group.spells, {}, weight).watch.direction;
}

void weigh_symptoms(Case& c, std::span<const Spell> others) {
  for (const Spell& spell : c.group.spells) {
    double covered = 0;
    for (const Spell& other : c.group.spells) {
      if (other.watch.signal == spell.watch.signal) covered += static_cast<double>(other.length());
    }
    double& coverage = c.coverage[index_of(spell.watch.symptom)];
    coverage = std::max(coverage, covered / static_cast<double>(c.group.length()));
  }
  *std::ranges::max_element(c.coverage) = 1;  // The widest always counts.
  for (const Spell& spell : others) {
    if (much_coarser(spell.resolution_ns, c.group.resolution_ns) && spell.start_ns < c.group.end_ns &&
        spell.end_ns > c.group.start_ns && !is_error(spell.watch.symptom) && c.group.admits(spell.watch)) {
      c.coverage[index_of(spell.watch.symptom)] = 1;
    }
  }
  for (std::size_t i = 0; i < kSymptomCount; ++i) c.reasons.shown[i] = c.coverage[i] > 0;
}

/// Nothing if the busiest moment fell among late or lost frames: the highest of the other samples is not the peak.
std::optional<double> peak_of(std::span<const Stretch> stretches) {
  const Stretch whole = sum_of(stretches);
  const bool hidden = whole.mean() > 1.01 * whole.peak ||
                      std::ranges::any_of(stretches, [&](const Stretch& one) { return one.mean() > 2 * whole.peak; });
  return whole.peak > 0 && !hidden ? std::optional<double>(whole.peak) : std::nullopt;
}

void count_signals(Case& c) {
  for (const Watch& watch : kWatches) {
    const Nanos resolution = c.port.info.signals[watch.signal].resolution_ns;
    const auto stretches = c.port.series[watch.signal].touching(c.group.start_ns, c.group.end_ns);
    double total = sum_of(stretches).amount;
    // The first jump of a stale counter has no rate, so only its spell knows of it.
    double in_spells = 0;
    for (const Spell& spell : c.group.spells) in_spells += spell.watch.signal == watch.signal ? spell.amount : 0;
    if (total == 0 || c.port.info.signals[watch.signal].stale) total = std::max(total, in_spells);
    if (total == 0) continue;
    c.episode.counts.push_back(
        {watch.signal, total, peak_of(stretches), resolution, much_coarser(resolution, c.group.resolution_ns)});
  }
}

/// The traffic before and during a group, if it was measured finely enough to compare.
struct Comparison {
  Stretch before;
  Stretch during;
  Nanos resolution = 0;
  bool resolved = false;

  Comparison(const Group& group, Direction direction, const PortView& port) {
    const Series& bytes = port.series[bytes_of(direction)];
    resolution = port.info.signals[bytes_of(direction)].resolution_ns;
    before = traffic_before(port, direction, group.start_ns, group.length());
    during = bytes.between(group.start_ns, group.end_ns);
    resolved = during.known() && group.length() > 2 * resolution + resolution / 2;
  }
  [[nodiscard]] bool dipped() const { return during.known() && during.mean() < kFullRate * before.busy(); }
};

void measure_throughput(Case& c) {
  const Comparison traffic(c.group, c.episode.direction, c.port);
  c.reasons.traffic_known = traffic.during.known();
  c.reasons.traffic_resolved = traffic.resolved;
  c.reasons.traffic_resolution_ns = traffic.resolution;
  Throughput& throughput = c.episode.throughput;
  const double before = traffic.before.busy();
  if (traffic.before.known()) throughput.before_bps = 8 * before;
  if (traffic.during.known() && !much_coarser(traffic.resolution, c.group.length())) {
    throughput.during_bps = 8 * traffic.during.mean();
    if (traffic.during.has_extremes()) throughput.lowest_bps = 8.0 * traffic.during.low;
    if (before > 0) throughput.dip = std::max(0.0, 1 - traffic.during.mean() / before);
  }
  if (throughput.dip && traffic.dipped()) {
    const Recovery recovery = find_recovery(c.group, c.port);
    if (recovery.at_ns) throughput.recovery_ns = *recovery.at_ns - c.group.end_ns;
    const Stretch slow =
        c.port.series[bytes_of(c.episode.direction)].between(c.group.start_ns, recovery.at_ns.value_or(c.group.end_ns));
    c.episode.time_lost_ns = static_cast<Nanos>((1 - slow.mean() / before) * static_cast<double>(slow.known_ns));
  }
  const bool rx = c.episode.direction == Direction::rx;
  const double paused = c.total(rx ? Signal::pause_tx_duration : Signal::pause_rx_duration) * 1e9;
  const auto paused_ns = static_cast<Nanos>(std::min(paused, static_cast<double>(c.group.length())));
  c.episode.time_lost_ns = std::max(c.episode.time_lost_ns, paused_ns);
}

struct MarkedTraffic {
  double bps = 0;
  bool in_gaps = false;  ///< Nearly all marks came while no poll was made, so the rate may be diluted by idle time.
};

/// Marks are set while a queue stands. If that queue feeds this port, the link is full whenever they arrive, however
/// far the senders back off in between.
MarkedTraffic rx_while_marked(const Case& c) {
  const Series& bytes = c.port.series[Signal::rx_bytes];
  const auto usable = [&](Signal signal) { return c.total(signal) > 0 && !c.episode.find(signal)->coarse; };
  const Signal marks = usable(Signal::ecn_marked_rx) ? Signal::ecn_marked_rx : Signal::cnp_sent;
  const Nanos gap = std::max(c.group.length() / 4, 2 * c.port.info.signals[marks].resolution_ns);
  struct Mean {
    double sum = 0;
    double weight = 0;
    [[nodiscard]] double value() const { return weight > 0 ? sum / weight : 0; }
  } polled, unpolled;
  for (const Stretch& marked : c.port.series[marks].touching(c.group.start_ns, c.group.end_ns)) {
    if (marked.amount == 0 || !usable(marks)) continue;
    const Stretch received = bytes.between(marked.start_ns, marked.end_ns);
    Mean& mean = !marked.has_extremes() && marked.end_ns - marked.start_ns > gap ? unpolled : polled;
    mean.sum += received.mean() * marked.amount;
    mean.weight += received.known() ? marked.amount : 0;
  }
  const double overall = bytes.between(c.group.start_ns, c.group.end_ns).mean();
  return {8 * std::max({polled.value(), unpolled.value(), overall}), polled.weight < unpolled.weight / 4};
}

void judge_marks(Case& c) {
  const auto [received, in_gaps] = rx_while_marked(c);
  c.reasons.rx_while_marked_bps = received;
  const double line = c.line_bps();
  const bool full = line > 0 && received >= (c.shows(Symptom::pausing) ? kFullRate : kNearLineRate) * line;
  if (full) return c.conclude(Symptom::marked, Cause::incast);
  if (c.shows(Symptom::pausing)) return c.conclude(Symptom::pausing, Cause::slow_receiver);

  std::vector<std::string> missing;
  if (!c.reasons.traffic_known) missing.emplace_back("rx_bytes");
  // The line rate is at least what the port has carried.
  if (line == 0 && (!c.reasons.traffic_known || received >= kNearLineRate * c.port.fastest_bps)) {
    missing.emplace_back("line_rate");
  }
  // A sample longer than the episode dilutes a full link, but cannot turn it into a fall.
  const bool shown = !in_gaps && (c.reasons.traffic_resolved || c.episode.throughput.dip.value_or(0) > 1 - kFullRate);
  if (in_gaps) {
    c.reasons.traffic_resolved = false;
    c.reasons.traffic_resolution_ns = std::max(c.reasons.traffic_resolution_ns, c.group.length());
  }
  c.conclude(Symptom::marked, shown && missing.empty() ? Cause::fabric_congestion : Cause::unknown, missing);
}

void judge_cnps(Case& c) {
  const bool arrivals_only = c.port.info.signals[Signal::cnp_handled].role == "cnp_rx";
  const double handled = c.total(Signal::cnp_handled) - (arrivals_only ? c.total(Signal::cnp_ignored) : 0);
  if (c.shows(Symptom::ignored) && c.total(Signal::cnp_ignored) > handled) {
    return c.conclude(Symptom::ignored, Cause::cc_ignored);
  }
  if (!c.reasons.traffic_known) return c.conclude(Symptom::throttled, Cause::unknown, {"tx_bytes"});

  // A flow that is throttled from its start has no earlier rate to fall from, other than the line's.
  const Throughput& throughput = c.episode.throughput;
  const double during = throughput.during_bps.value_or(0);
  const double before = throughput.before_bps.value_or(0);
  const double usual = before >= kFullRate * during ? before : std::max(c.line_bps(), c.port.fastest_bps);
  c.reasons.rate_fell = during < kFullRate * usual || throughput.lowest_bps.value_or(during) < kNearLineRate * usual;
  if (c.reasons.rate_fell || !c.reasons.traffic_resolved)
    return c.conclude(Symptom::throttled, Cause::sender_throttled);
  if (arrivals_only) return c.conclude(Symptom::ignored, Cause::cc_ignored);
  c.conclude(Symptom::throttled, Cause::unknown);
  if (!c.measured(Signal::cnp_ignored)) c.episode.missing = {"cnp_ignored"};
}

bool loss_explains_cnps(const Case& c) {
  if (!c.shows(Symptom::loss)) return false;
  double errors = 0;
  for (const Watch& watch : kWatches) errors += watch.symptom == Symptom::loss ? c.total(watch.signal) : 0;
  if (c.episode.direction == Direction::rx) {
    return c.shows(Symptom::marked) && c.measured(Signal::ecn_marked_rx) && c.total(Signal::ecn_marked_rx) < errors &&
           c.total(Signal::ecn_marked_rx) < c.total(Signal::cnp_sent) / 2;
  }
  return c.shows(Symptom::throttled) && c.total(Signal::cnp_handled) <= kCnpsForEachError * errors;
}

void judge_dip(Case& c) {
  c.conclude(Symptom::dip, Cause::unknown);
  const bool infiniband = c.port.info.link_layer == LinkLayer::infiniband;
  using enum Signal;
  const auto deciding = c.episode.direction == Direction::rx
                            ? std::vector{ecn_marked_rx, cnp_sent, pause_tx, out_of_buffer, out_of_sequence}
                            : std::vector{cnp_handled, pause_rx, xmit_wait, rnr_nak_rx, seq_nak_rx};
  for (const Signal signal : deciding) {
    const bool applies = infiniband ? signal != pause_tx && signal != pause_rx
                                    : signal != xmit_wait || c.port.info.link_layer == LinkLayer::unknown;
    if (applies && !c.measured(signal)) c.episode.missing.emplace_back(to_string(signal));
  }
}

/// In the order in which one symptom brings about the next.
void choose_cause(Case& c) {
  if (c.shows(Symptom::not_ready)) return c.conclude(Symptom::not_ready, Cause::receiver_not_ready);
  if (loss_explains_cnps(c)) return c.conclude(Symptom::loss, Cause::loss);
  if (c.shows(Symptom::marked)) return judge_marks(c);
  if (c.shows(Symptom::pausing)) return c.conclude(Symptom::pausing, Cause::slow_receiver);
  if (c.shows(Symptom::throttled) || c.shows(Symptom::ignored)) return judge_cnps(c);
  if (c.shows(Symptom::paused)) {
    if (c.measured(Signal::cnp_handled)) return c.conclude(Symptom::paused, Cause::pfc_victim);
    return c.conclude(Symptom::paused, Cause::unknown, {"cnp_handled"});
  }
  if (c.shows(Symptom::starved)) return c.conclude(Symptom::starved, Cause::credit_stall);
  if (c.shows(Symptom::loss)) return c.conclude(Symptom::loss, Cause::loss);
  judge_dip(c);
}

}  // namespace

Recovery find_recovery(const Group& group, const PortView& port) {
  const Direction direction = direction_of(group);
  const Comparison traffic(group, direction, port);
  if (!traffic.dipped() || much_coarser(traffic.resolution, group.length())) return {};
  const Nanos wait =
      std::max(std::clamp(group.length(), kShortestWaitForRecovery, kLongestWaitForRecovery), 10 * traffic.resolution);
  const double before = traffic.before.busy();
  bool moving = false;
  for (const Stretch& stretch : port.series[bytes_of(direction)].touching(group.end_ns, group.end_ns + wait)) {
    if (stretch.mean() >= kFullRate * before) return {.at_ns = std::max(stretch.start_ns, group.end_ns)};
    // If it falls silent, the application has nothing more to send, and no recovery can be seen.
    const bool silent = stretch.mean() < kIdle * before && stretch.known_ns > 2 * traffic.resolution;
    if (silent && (moving || traffic.during.low > 0)) return {};
    moving |= stretch.mean() > traffic.during.mean();
  }
  const SignalSource& source = port.info.signals[bytes_of(direction)];
  return {.settled = source.until_ns >= group.end_ns + wait};
}

Episode diagnose(const Group& group, std::span<const Spell> others, const PortView& port) {
  const PortInfo& info = port.info;
  Case c{group, port};
  c.episode = {.port_id = info.id,
               .host = info.host,
               .device = info.device,
               .port = info.port,
               .port_name = info.name,
               .simulated = info.simulated,
               .start_ns = group.start_ns,
               .end_ns = group.end_ns,
               .resolution_ns = group.resolution_ns,
               .direction = direction_of(group)};
  const Nanos sample = group.resolution_ns;
  c.episode.shorter_than_sample = std::ranges::all_of(
      group.spells, [&](const Spell& spell) { return spell.samples == 1 && spell.start_ns == group.start_ns; });
  for (const Spell& spell : group.spells) {
    const Series& series = port.series[spell.watch.signal];
    c.episode.start_unseen |= spell.start_ns == group.start_ns &&
                              !series.between(spell.start_ns - 3 * sample, spell.start_ns - sample / 2).known();
    c.episode.ongoing |=
        spell.end_ns == group.end_ns && !series.between(spell.end_ns + sample / 2, spell.end_ns + 3 * sample).known();
  }
  weigh_symptoms(c, others);
  count_signals(c);
  measure_throughput(c);
  choose_cause(c);
  put_into_words(c.episode, c.reasons, port);
  return std::move(c.episode);
}

}  // namespace rdmascope::analysis
