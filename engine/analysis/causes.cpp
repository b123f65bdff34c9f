#include "engine/analysis/causes.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/measure.h"

namespace rdmascope::analysis {
namespace {

using enum Symptom;
using Load = LinkLoad::State;

/// A symptom that covers less of an episode than this is a side effect.
constexpr double kLeastCoverage = 0.3;
/// On loss, a NIC may send a CNP of its own accord. More than this many for each error have another reason.
constexpr double kCnpsForEachError = 3;

/// What the rules may ask about an episode.
struct Evidence {
  Episode& episode;
  const PortHistory& port;
  std::array<double, kSymptomCount> coverage{};

  [[nodiscard]] bool shows(Symptom symptom) const {
    return coverage[static_cast<std::size_t>(symptom)] >= kLeastCoverage;
  }
  [[nodiscard]] bool measured(Signal signal) const {
    return port.series[signal].between(episode.start_ns, episode.end_ns).known();
  }
  [[nodiscard]] double total(Signal signal) const { return episode.total(signal); }
  [[nodiscard]] bool arrivals_only() const { return port.info.signals[Signal::cnp_handled].role == "cnp_rx"; }
  /// Its own link was full. Without a line rate, the most that it has carried proves nothing.
  [[nodiscard]] bool link_full() const { return episode.load.state == Load::full && port.info.rate_bps != 0; }
  /// So few packets were marked that the queue hardly stood. One flow at the line rate does that to any link on its
  /// way.
  [[nodiscard]] bool few_marks() const {
    const double packets = episode.load.bps / 8 / kPacketBytes * to_seconds(episode.observed_ns());
    const double marks = total(Signal::ecn_marked_rx);
    // A handful may be a single moment of queueing, and takes a higher share to mean more.
    const double share = port.parameters.light_marks * (marks < 3 * port.parameters.min_events ? 5 : 0.5);
    return marks > 0 && marks < share * packets && episode.load.state == Load::full;
  }
  /// Pause counters that are read seldom counted enough around this episode to explain it.
  [[nodiscard]] bool may_be_pausing() const {
    const Signal signal = port.info.has(Signal::pause_tx_duration) ? Signal::pause_tx_duration : Signal::pause_tx;
    const Threshold threshold = watch_of(signal)->threshold(port.parameters, threshold::line_bps(port.info));
    return total(signal) >= std::max(threshold.least, 10 * threshold.rate * to_seconds(episode.length()));
  }

  void consider(std::initializer_list<Cause> causes) {
    if (episode.candidates.empty() && episode.cause != Cause::unknown) episode.candidates.push_back(episode.cause);
    for (const Cause cause : causes) {
      if (std::ranges::count(episode.candidates, cause) == 0) episode.candidates.push_back(cause);
    }
  }
  void need(Signal signal) {
    if (!measured(signal)) episode.missing.emplace_back(to_string(signal));
  }
};

bool loss_explains_cnps(const Evidence& e) {
  double errors = 0;
  for (const Watch& watch : kWatches) errors += watch.symptom == loss ? e.total(watch.signal) : 0;
  if (e.episode.direction == Direction::tx) {
    return e.shows(throttled) && e.total(Signal::cnp_handled) <= kCnpsForEachError * errors;
  }
  return e.shows(marked) && e.measured(Signal::ecn_marked_rx) &&
         e.total(Signal::ecn_marked_rx) < std::min(errors, e.total(Signal::cnp_sent) / 2);
}

bool cnps_ignored(const Evidence& e) {
  const double dropped = e.total(Signal::cnp_ignored);
  return dropped > e.total(Signal::cnp_handled) - (e.arrivals_only() ? dropped : 0);
}

/// CNPs arrived, and no counter says whether the NIC acted on them. Then only a fall in the send rate does.
bool reaction_unseen(const Evidence& e) {
  if (e.measured(Signal::cnp_ignored)) return false;
  const std::optional<double> during = e.episode.throughput.during_bps;
  if (!e.arrivals_only()) return !e.measured(Signal::tx_bytes);
  return !during || *during >= e.port.parameters.full_load * e.port.line_bps();
}

void doubt_marks(Evidence& e) {
  const LinkLoad& load = e.episode.load;
  const Parameters& parameters = e.port.parameters;
  const bool coarse = load.resolution_ns > parameters.fine_period;
  e.episode.no_cnps = e.measured(Signal::cnp_sent) && e.total(Signal::cnp_sent) == 0;
  e.episode.near_threshold =
      e.port.info.rate_bps != 0 && std::abs(load.bps / load.line_bps - parameters.full_load) < kNearThreshold;
  if (e.episode.cause == Cause::unknown || e.episode.near_threshold || load.state == Load::peaking ||
      (coarse && !e.link_full())) {
    e.consider({Cause::incast, Cause::fabric_congestion});
  }
  if (e.link_full()) return;
  if (load.state == Load::unmeasured) e.need(Signal::rx_bytes);
  if (e.port.info.rate_bps == 0 && load.state != Load::below) e.episode.missing.emplace_back("line_rate");
  if (load.state != Load::unmeasured && load.state != Load::full && (coarse || load.state != Load::below)) {
    // A power of ten, well under the samples that could not tell.
    const double longest = static_cast<double>(std::min(parameters.fine_period, load.resolution_ns / 2 + 1));
    e.episode.period_needed_ns = std::llround(std::pow(10, std::floor(std::log10(longest))));
  }
  // A host that pauses its switch has the queue in front of its own link marked, at any load.
  const bool pause_known = e.measured(Signal::pause_tx) || e.measured(Signal::pause_tx_duration);
  if (e.port.info.link_layer == LinkLayer::infiniband || (pause_known && !e.may_be_pausing())) return;
  e.consider({Cause::slow_receiver});
  if (!pause_known) e.need(Signal::pause_tx);
}

void doubt_reaction(Evidence& e) {
  e.consider({Cause::sender_throttled, Cause::cc_ignored});
  e.need(Signal::tx_bytes);
  e.need(Signal::cnp_ignored);
}

void doubt_pauses(Evidence& e) {
  if (e.episode.cause == Cause::pfc_victim && e.total(Signal::cnp_handled) < e.port.parameters.min_events) return;
  e.consider({Cause::pfc_victim, Cause::sender_throttled});
  e.need(Signal::cnp_handled);
}

void doubt_dip(Evidence& e) {
  using enum Signal;
  const bool infiniband = e.port.info.link_layer == LinkLayer::infiniband;
  const auto deciding = e.episode.direction == Direction::rx
                            ? std::vector{ecn_marked_rx, cnp_sent, pause_tx, out_of_buffer, out_of_sequence}
                            : std::vector{cnp_handled, pause_rx, xmit_wait, rnr_nak_rx, seq_nak_rx};
  for (const Signal signal : deciding) {
    if (applies(signal, e.port.info) && (!infiniband || (signal != pause_tx && signal != pause_rx))) e.need(signal);
  }
}

struct Rule {
  Cause cause;
  Symptom symptom;                           ///< The episode must show it,
  bool (*holds)(const Evidence&) = nullptr;  ///< and this must hold.
  void (*doubts)(Evidence&) = nullptr;       ///< Adds what cannot be ruled out, and what would decide.
};

/// The first row that fits wins. They are in the order in which one symptom brings about the next.
constexpr auto kRules = std::to_array<Rule>({
    {Cause::receiver_not_ready, not_ready},
    {Cause::loss, loss, loss_explains_cnps},
    {Cause::incast, marked,
     [](const Evidence& e) {
       return e.link_full() && !e.few_marks() && (!e.shows(pausing) || e.episode.load.bps >= 0.9 * e.port.line_bps());
     },
     doubt_marks},
    {Cause::slow_receiver, pausing},
    {Cause::incast, marked,
     [](const Evidence& e) {
       return e.episode.load.state == Load::peaking && e.port.info.rate_bps != 0 && !e.may_be_pausing();
     },
     doubt_marks},
    {Cause::fabric_congestion, marked,
     [](const Evidence& e) { return e.episode.load.state == Load::below && !e.may_be_pausing(); }, doubt_marks},
    {Cause::unknown, marked, nullptr, doubt_marks},
    {Cause::cc_ignored, ignored, cnps_ignored},
    {Cause::unknown, throttled, reaction_unseen, doubt_reaction},
    {Cause::sender_throttled, throttled},
    {Cause::sender_throttled, ignored},
    {Cause::pfc_victim, paused, [](const Evidence& e) { return e.measured(Signal::cnp_handled); }, doubt_pauses},
    {Cause::unknown, paused, nullptr, doubt_pauses},
    {Cause::credit_stall, no_credits},
    {Cause::loss, loss},
    {Cause::unknown, dip, nullptr, doubt_dip},
});

void weigh_symptoms(Evidence& e, const Group& group) {
  const auto cover = [&](Symptom symptom, double share) {
    double& coverage = e.coverage[static_cast<std::size_t>(symptom)];
    coverage = std::max(coverage, share);
  };
  for (const Burst& burst : group.bursts)
    cover(burst.watch.symptom, to_seconds(burst.covered_ns) / to_seconds(group.length()));
  *std::ranges::max_element(e.coverage) = 1;  // The widest always counts.
  // Congestion in a slower stream, or in a counter of the whole link, has no burst here, and a long run of CNPs may be
  // in another episode. Their rates tell.
  for (const Watch& watch : kWatches) {
    const Count* count = e.episode.find(watch.signal);
    if (count == nullptr || is_error(watch.symptom) || watch.direction != e.episode.direction) continue;
    if (!applies(watch.signal, e.port.info)) continue;
    // Short pauses make no burst each, yet together they may take much of the time.
    const bool short_pauses =
        watch.signal == Signal::pause_tx_duration && !count->coarse && e.port.info.owns(watch.signal);
    if (!count->coarse && e.port.info.owns(watch.signal) && !short_pauses && watch.symptom != throttled) continue;
    const double rate = sum_of(e.port.series[watch.signal].touching(group.start_ns, group.end_ns)).mean();
    const Threshold threshold = watch.threshold(e.port.parameters, threshold::line_bps(e.port.info));
    if (rate >= (short_pauses ? 10 : 1) * threshold.rate && count->total >= threshold.least) cover(watch.symptom, 1);
  }
}

}  // namespace

Episode diagnose(const Group& group, const PortHistory& port) {
  Episode episode = measure(group, port);
  Evidence evidence{episode, port};
  weigh_symptoms(evidence, group);
  for (const Rule& rule : kRules) {
    if (!evidence.shows(rule.symptom) || (rule.holds != nullptr && !rule.holds(evidence))) continue;
    episode.cause = rule.cause;
    episode.symptom = rule.symptom;
    if (rule.doubts != nullptr) rule.doubts(evidence);
    break;
  }
  return episode;
}

}  // namespace rdmascope::analysis
