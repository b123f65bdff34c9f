#include "engine/analysis/peers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace rdmascope::analysis {
namespace {

/// With clocks further apart than this, being at the same moment means nothing.
constexpr Nanos kMostClockError = 100 * kMillisecond;
/// Counts at the two ends match if they differ by less than this share, apart from the events at an episode's edges.
constexpr double kSameCount = 0.1;
constexpr std::size_t kHostsInBackground = 4;
constexpr std::ptrdiff_t kEpisodesNear = 8;

/// What a receiver sends back to its senders, and so what the two ends count alike.
struct Feedback {
  Signal at_receiver;
  std::array<Signal, 2> at_sender;
};
constexpr std::array kFeedback{Feedback{Signal::cnp_sent, {Signal::cnp_handled, Signal::cnp_ignored}},
                               Feedback{Signal::out_of_buffer, {Signal::rnr_nak_rx, Signal::rnr_nak_rx}},
                               Feedback{Signal::out_of_sequence, {Signal::seq_nak_rx, Signal::seq_nak_rx}}};

std::size_t feedback_of(const Episode& episode) {
  return episode.cause == Cause::receiver_not_ready ? 1 : episode.cause == Cause::loss ? 2 : 0;
}

/// One port's part in a cluster.
struct Party {
  std::vector<std::size_t> episodes;
  double count = 0;
};

/// Episodes of one kind of feedback that overlap in time, directly or through others.
struct Cluster {
  std::map<PortId, Party> receivers;
  std::map<PortId, Party> senders;

  /// How many of the receivers are among the senders.
  [[nodiscard]] std::size_t sending_too() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(receivers, [&](const auto& one) { return senders.contains(one.first); }));
  }
};

double sum_of(const std::map<PortId, Party>& parties) {
  double sum = 0;
  for (const auto& [port, party] : parties) sum += party.count;
  return sum;
}

class Comparison {
 public:
  explicit Comparison(Report& report) : report_(report), parameters_(report.parameters) {}

  Peers run() {
    const bool paired = pair_off(whole_recording());
    for (std::size_t kind = 0; kind < kFeedback.size(); ++kind) {
      for (const Cluster& cluster : clusters_of(kind)) judge(cluster, paired && kind == 0);
    }
    for (auto& [receiver, link] : links_) {
      std::ranges::sort(link.senders);
      report_.links.push_back(std::move(link));
    }
    peers_.background = crowded_ns_ > 0 && 2 * crowded_ns_ >= marked_ns_;
    return std::move(peers_);
  }

 private:
  /// Widened by what the clocks and the samples leave open.
  [[nodiscard]] Span span_of(std::size_t index) const {
    const Episode& episode = report_.episodes[index];
    const Nanos slack = std::min(report_.clock_error_ns.value_or(0), kMostClockError) / 2 +
                        std::min(episode.resolution_ns, parameters_.merge_gap);
    return {episode.start_ns - slack, episode.end_ns + slack};
  }

  [[nodiscard]] std::vector<Cluster> clusters_of(std::size_t kind) const {
    std::vector<Cluster> clusters;
    Nanos until = rate::kBeforeTime;
    for (std::size_t i = 0; i < report_.episodes.size(); ++i) {
      const Episode& episode = report_.episodes[i];
      if (feedback_of(episode) != kind) continue;
      if (span_of(i).start_ns > until) clusters.emplace_back();
      until = std::max(until, span_of(i).end_ns);
      const bool receives = episode.direction == Direction::rx;
      Party& party = (receives ? clusters.back().receivers : clusters.back().senders)[episode.port_id];
      party.episodes.push_back(i);
      for (const Count& count : episode.counts) {
        const bool fits = receives ? count.signal == kFeedback[kind].at_receiver
                                   : std::ranges::count(kFeedback[kind].at_sender, count.signal) != 0;
        if (fits && !count.coarse) party.count += count.total;
      }
    }
    return clusters;
  }

  /// All congestion as one cluster. Totals also hold the CNPs that were too few for an episode at one of the ends.
  [[nodiscard]] Cluster whole_recording() const {
    Cluster all;
    double scattered = 0;
    for (const PortSummary& port : report_.ports) {
      const double sent = port.totals[Signal::cnp_sent].amount;
      const double got = port.totals[Signal::cnp_handled].amount + port.totals[Signal::cnp_ignored].amount;
      if (sent >= parameters_.min_events) all.receivers[port.info.id].count = sent;
      if (got >= parameters_.min_events) all.senders[port.info.id].count = got;
      scattered += got < parameters_.min_events ? got : 0;
    }
    if (scattered > kSameCount * sum_of(all.senders)) return {};  // Many more ports have a share in it.
    for (std::size_t i = 0; i < report_.episodes.size(); ++i) {
      const Episode& episode = report_.episodes[i];
      auto& parties = episode.direction == Direction::rx ? all.receivers : all.senders;
      if (feedback_of(episode) == 0 && parties.contains(episode.port_id))
        parties[episode.port_id].episodes.push_back(i);
    }
    return all;
  }

  [[nodiscard]] bool match(double a, double b) const {
    return std::min(a, b) >= parameters_.min_errors &&
           std::abs(a - b) <= kSameCount * std::max(a, b) + std::min({a / 2, b / 2, parameters_.min_errors});
  }

  /// Ties each of the sender's episodes to the receiver's that it overlaps most.
  void tie(const Party& receiver, const Party& sender, Link::Basis basis) {
    if (receiver.episodes.empty()) return;
    for (const std::size_t sent : sender.episodes) {
      const auto overlap = [&](std::size_t received) { return span_of(received).overlap(span_of(sent)); };
      // Episodes are in order of their starts, so the best is near where this one would go.
      const auto next = std::ranges::lower_bound(receiver.episodes, sent) - receiver.episodes.begin();
      const std::span near = std::span(receiver.episodes)
                                 .subspan(static_cast<std::size_t>(std::max<std::ptrdiff_t>(next - kEpisodesNear, 0)));
      const std::size_t best =
          std::ranges::max(near.first(std::min<std::size_t>(near.size(), 2 * kEpisodesNear)), {}, overlap);
      if (overlap(best) < 0 || report_.episodes[best].port_id == report_.episodes[sent].port_id) continue;
      links_.try_emplace(best, Link{best, {}, basis}).first->second.senders.push_back(sent);
    }
  }

  /// Gives a receiver's marks the cause that its peers show, unless its own counters have shown another for certain.
  void settle(const Party& receiver, Cause cause, PeerEvidence evidence, bool certain) {
    for (const std::size_t index : receiver.episodes) {
      Episode& episode = report_.episodes[index];
      const bool contradicts = episode.cause != cause && episode.cause != Cause::unknown && episode.candidates.empty();
      const bool agrees = episode.cause == cause && episode.candidates.empty();
      if (!is_marked(episode) || agrees || (contradicts && cause == Cause::incast)) continue;
      // A sender can overfill no link of its own speed, but traffic that CNPs do not reach may have helped it.
      const bool doubtful = !certain || contradicts;
      const bool may_pause = std::ranges::count(episode.candidates, Cause::slow_receiver) != 0;
      episode.candidates = {cause};
      if (doubtful) episode.candidates.push_back(cause == Cause::incast ? Cause::fabric_congestion : Cause::incast);
      if (may_pause) episode.candidates.push_back(Cause::slow_receiver);
      if (episode.candidates.size() == 1) episode.candidates.clear();
      if (!doubtful) episode.period_needed_ns = 0;
      std::erase_if(episode.missing, [](const std::string& role) { return role != to_string(Signal::pause_tx); });
      episode.cause = cause;
      episode.peers = evidence;
      episode.near_threshold = false;
    }
  }

  /// If each receiver's count is that of a sender of its own, every receiver has one flow, and none has an incast.
  bool pair_off(const Cluster& cluster) {
    // Hosts that all send to one another count alike, and that is no pairing.
    if (cluster.senders.size() != cluster.receivers.size() || 2 * cluster.sending_too() > cluster.receivers.size())
      return false;
    using Entry = const std::pair<const PortId, Party>*;
    const auto by_count = [](const std::map<PortId, Party>& parties) {
      std::vector<Entry> sorted;
      for (const auto& entry : parties) sorted.push_back(&entry);
      std::ranges::sort(sorted, {}, [](Entry entry) { return entry->second.count; });
      return sorted;
    };
    const std::vector<Entry> receivers = by_count(cluster.receivers);
    const std::vector<Entry> senders = by_count(cluster.senders);
    const auto difference = [&](std::size_t r, std::size_t s) {
      return s < senders.size() ? std::abs(receivers[r]->second.count - senders[s]->second.count) : INFINITY;
    };
    for (std::size_t i = 0; i < receivers.size(); ++i) {
      if (!match(receivers[i]->second.count, senders[i]->second.count)) return false;
    }
    for (std::size_t i = 0; i < receivers.size(); ++i) {
      // Where two senders counted alike, which one is this receiver's stays open.
      if (2 * difference(i, i) < std::min(difference(i, i - 1), difference(i, i + 1))) {
        tie(receivers[i]->second, senders[i]->second, Link::Basis::counts);
      }
      if (report_.ports[senders[i]->first].info.rate_bps > report_.ports[receivers[i]->first].info.rate_bps) continue;
      settle(receivers[i]->second, Cause::fabric_congestion, PeerEvidence::one_sender, true);
    }
    return !receivers.empty();
  }

  /// The receiver's episodes in which its link was so full that a second sender is enough to explain them.
  [[nodiscard]] Party nearly_full(Party receiver) const {
    std::erase_if(receiver.episodes, [&](std::size_t i) {
      const LinkLoad& load = report_.episodes[i].load;
      return load.state == LinkLoad::State::below ||
             load.bps <= parameters_.full_load * parameters_.full_load * load.line_bps ||
             report_.ports[report_.episodes[i].port_id].info.rate_bps == 0;
    });
    return receiver;
  }

  void judge_fan_in(const Cluster& cluster) {
    const double received = sum_of(cluster.senders);
    if (cluster.receivers.size() == 1) {
      const Party& receiver = cluster.receivers.begin()->second;
      const bool counted = receiver.count > 0 && received > 0;
      const Link::Basis basis = match(receiver.count, received) ? Link::Basis::counts : Link::Basis::timing;
      for (const auto& [port, sender] : cluster.senders) {
        // A sender that got more than this receiver sent has another one.
        if (!counted || sender.count <= receiver.count || match(sender.count, receiver.count))
          tie(receiver, sender, basis);
      }
      // The senders got far more than it sent, so they have receivers that were not recorded.
      if (counted && received > 2 * receiver.count) return;
    }
    const auto senders = static_cast<double>(cluster.senders.size());
    if (senders < parameters_.incast_senders * static_cast<double>(cluster.receivers.size())) {
      if (cluster.receivers.size() == 1 && senders > 1)
        settle(nearly_full(cluster.receivers.begin()->second), Cause::incast, PeerEvidence::many_senders, false);
      return;
    }
    for (const auto& [port, receiver] : cluster.receivers) {
      if (cluster.receivers.size() > 1 && receiver.count < 2 * received / senders) continue;
      settle(receiver, Cause::incast, PeerEvidence::many_senders, cluster.receivers.size() == 1);
    }
  }

  void judge(const Cluster& cluster, bool paired) {
    std::set<std::string_view> hosts;
    Nanos marked_ns = 0;
    for (const auto& [port, receiver] : cluster.receivers) {
      const Nanos before = marked_ns;
      for (const std::size_t i : receiver.episodes)
        marked_ns += is_marked(report_.episodes[i]) ? report_.episodes[i].length() : 0;
      if (marked_ns != before) hosts.insert(report_.ports[port].info.host);
    }
    marked_ns_ += marked_ns;
    if (hosts.size() >= kHostsInBackground && 2 * cluster.sending_too() >= cluster.receivers.size()) {
      crowded_ns_ += marked_ns;  // Counters do not say who sent to whom here.
      return;
    }
    if (cluster.receivers.empty()) return;
    if (!paired && !pair_off(cluster)) judge_fan_in(cluster);

    std::vector<std::size_t> shared;
    for (const auto& [port, receiver] : cluster.receivers) {
      std::ranges::copy_if(receiver.episodes, std::back_inserter(shared),
                           [&](std::size_t i) { return report_.episodes[i].cause == Cause::fabric_congestion; });
    }
    if (hosts.size() > 1 && shared.size() > 1) peers_.shared_links.push_back(std::move(shared));
  }

  Report& report_;
  const Parameters& parameters_;
  std::map<std::size_t, Link> links_;
  Peers peers_;
  Nanos marked_ns_ = 0;
  Nanos crowded_ns_ = 0;
};

}  // namespace

bool is_widespread(std::span<const PortId> ports, const Report& report) {
  std::set<std::string_view> all;
  std::set<std::string_view> hosts;
  for (const PortId id : ports) hosts.insert(report.ports[id].info.host);
  if (hosts.size() < kHostsInBackground) return false;
  for (const PortSummary& port : report.ports) all.insert(port.info.host);
  return 2 * hosts.size() > all.size();
}

Peers compare_peers(Report& report) { return Comparison(report).run(); }

}  // namespace rdmascope::analysis
